import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { lastValueFrom } from 'rxjs';
import { newExecutionId } from '../../libs/contracts/index.js';
import { Stage } from '../support/stage.js';
import { body, completed, created, line, reporting, started, timeOf } from './reports.js';

const stage = new Stage({ env: { DECKLOG_LOG_LEVEL: 'debug' } });
const as = ({ token }: { token?: string }) => ({ url: stage.server.url, token });
const run = (heading = {}, headers = {}) => reporting(as(stage.admin), heading, headers);
const progress = body('progress', { current: 1, total: null });

describe('a report', () => {
  it.each([
    ['a bad id', [], { id: 'x-1' }],
    ['over 500 events', Array(501).fill(line('x')), {}],
    ["another execution's event", [{ ...started, execution_id: newExecutionId() }], {}],
    ['an unknown type', [body('paused')], {}],
    ['an unknown field', [], { extra: 1 }],
    ['an input nested too deep', [], { input: JSON.parse('['.repeat(500) + ']'.repeat(500)) }],
  ])('is refused whole for %s', async (_name, events, changes) => {
    const one = run();
    expect(await one.send(1, events, changes)).toMatchObject({
      status: 400,
      error: { code: 'invalid_input' },
    });
    expect((await one.view()).status).toBe(404);
  });

  it('creates the execution, whose heading and owner are then fixed', async () => {
    const one = run();
    const execution = {
      state: 'queued',
      title: 'Build',
      actor: { kind: 'cli', pid: 7 },
      repository: { name: 'main' },
      last_sequence: 1,
    };
    expect(await one.send()).toMatchObject({ applied: 0, through: 1, execution });
    expect(await one.send(1, [], { title: 'Other' })).toMatchObject({ execution });
    expect((await one.send(2, [started], { pid: 8 })).status).toBe(422);
    expect((await reporting(as(await stage.person()), { id: one.id }).send()).status).toBe(422);
  });

  it('skips repeats, stops at a gap, and passes over forbidden moves', async () => {
    const one = run();
    expect(await one.send(1, [created, completed(), started])).toMatchObject({ applied: 1, through: 3 });
    expect(
      await one.send(3, [
        line('repeat'),
        line('new'),
        { ...line('gap'), sequence: 9 },
        { ...line('after'), sequence: 5 },
      ]),
    ).toMatchObject({ applied: 1, through: 4 });
    expect(await one.send(5, [created, body('cancelled')])).toMatchObject({
      applied: 0,
      through: 6,
      execution: { state: 'running', last_sequence: 3 },
    });
  });

  it("keeps the reporter's times, and never changes a final state", async () => {
    const one = run();
    const { execution } = await one.send(1, [created, started, progress, completed('first')]);
    expect(execution).toMatchObject({ created_at: timeOf(1), duration_ms: 2000, output: 'first' });
    expect(execution.progress).toEqual({ current: 1 });
    expect(await one.send(5, [line('late'), completed('second')])).toEqual({
      status: 200,
      applied: 0,
      through: 6,
      cancel_requested: false,
      execution,
    });
    const stored = [];
    for await (const event of stage.admin.readStream(`execution-${one.id}`)) stored.push(event);
    expect(JSON.stringify(stored)).toContain('late');
    expect(
      (await run().send(2, [started, { ...completed(), timestamp: timeOf(0) }])).execution.duration_ms,
    ).toBe(0);
  });

  it('folds steps, and shows the latest 200', async () => {
    const one = run();
    const start = (name: string) => body('step.started', { name, title: 'T' });
    const end = (name: string) => body('step.completed', { name, ok: true });
    expect(
      (await one.send(2, [started, start('a'), start('a'), end('a'), end('b')])).execution.steps,
    ).toMatchObject([{ state: 'running' }, { state: 'completed' }, { title: 'b' }]);
    const { steps } = (
      await one.send(
        7,
        Array.from({ length: 250 }, (_, n) => start(`${n}`)),
      )
    ).execution;
    expect([steps.length, steps[0].name]).toEqual([200, '50']);
  });

  it('is sanitised, and read back in pages', async () => {
    const one = run();
    await one.send(2, [started, line('\x1b[31mred\x1b]0;title\x07\ta\nb'), line('😀'.repeat(2000))]);
    expect(await one.history('&after=2&limit=1')).toMatchObject({
      events: [{ event_id: `${one.id}#3`, data: { message: 'red\ta b' } }],
      last_sequence: 3,
      more: true,
    });
    expect((await one.history('&after=3&limit=9999')).events[0].data.message).toBe(`${'😀'.repeat(1999)}…`);
    expect(await one.history('&after=9')).toMatchObject({ events: [], last_sequence: 9, more: false });
  });

  it('is streamed as the same events as its pages have, after any sequence', async () => {
    const one = run();
    const wide = Array(200).fill(line('"é\\'.repeat(500)));
    await one.send(2, [started, line('a'), line('b'), ...wide]);
    await one.send(205, [line('c')]);
    await one.send(206, [line('d'), completed({ lines: ['e'] })]);
    for (const after of [0, 1, 3, 204, 205, 206, 207, 300]) {
      const streamed = [];
      for await (const events of stage.admin.readExecution(one.id, after)) streamed.push(...events);
      expect(streamed).toEqual((await one.history(`&after=${after}`)).events);
      expect(streamed).toHaveLength(Math.max(0, 207 - after));
    }
  });

  it('commits a prefix of what one append cannot hold, and names what can never fit', async () => {
    const one = run();
    const lines = Array(490).fill(line('x'.repeat(1850)));
    const { through } = await one.send(2, lines);
    expect(through).toBeGreaterThan(400);
    expect(through).toBeLessThan(491);
    expect((await one.send(through + 1, lines.slice(through - 1))).through).toBe(491);
    const huge = 'x'.repeat(950_000);
    expect(await one.send(492, [completed(huge)])).toMatchObject({
      status: 413,
      error: { message: expect.stringContaining('Event 492') },
    });
    expect(await run({ input: huge }).send()).toMatchObject({
      status: 413,
      error: { message: expect.stringContaining('input') },
    });
  });

  it('leaves a sensitive value nowhere in the data folder or the log', async () => {
    const secret = (name: string) => `hunter2-${name}`;
    const properties = {
      a: { $ref: '#/$defs/plain', writeOnly: true },
      b: { anyOf: [{ type: 'null' }, { $ref: '#/$defs/secret' }] },
      c: { items: { oneOf: [{ additionalProperties: { allOf: [{ 'x-majordomus-sensitive': true }] } }] } },
    };
    const $defs = { plain: { $ref: '#/$defs/plain' }, secret: { format: 'password' } };
    await stage.admin.registerCapability('deploy', { title: 'Deploy', inputSchema: { properties, $defs } });
    await expect(
      stage.admin.registerCapability('bad', { title: 'Bad', inputSchema: { $ref: 'other.json' } }),
    ).rejects.toThrow('other.json');
    const input = {
      a: secret('a'),
      b: secret('b'),
      c: [{ key: { deep: secret('c') } }],
      open: 'visible-value',
    };
    const opening = body('created', { capability: 'deploy', title: 'Deploy', input: { a: secret('other') } });
    const { execution } = await run({ capability: 'deploy', input }).send(1, [
      opening,
      opening,
      started,
      line(secret('b')),
      line(secret('b').replace('ter', '\x1b[1mter\x1b[m')),
      completed(input),
      line(secret('a')),
    ]);
    const sparing = run({ capability: execution.capability });
    await sparing.send(2, [started], { input });
    expect(await sparing.send(3, [line(secret('a'))])).toMatchObject({ applied: 1 });
    expect(execution.input).toEqual({
      a: '«redacted»',
      b: '«redacted»',
      c: [{ key: '«redacted»' }],
      open: 'visible-value',
    });
    const files = readdirSync(stage.server.data, { recursive: true, withFileTypes: true }).filter((entry) =>
      entry.isFile(),
    );
    const all =
      files.map((file) => readFileSync(join(file.parentPath, file.name), 'latin1')).join() +
      stage.server.stderr;
    expect([all.includes('visible-value'), all.includes('hunter2')]).toEqual([true, false]);
  });
});

it('cancels by asking, and only what is cancellable', async () => {
  const [queued, running, fixed] = [run(), run(), run({ cancellable: false })];
  await Promise.all([queued.send(), running.send(2, [started]), fixed.send(2, [started])]);
  expect(await queued.cancel()).toMatchObject({
    outcome: 'requested',
    execution: { state: 'queued', last_sequence: 1 },
  });
  expect((await queued.send()).cancel_requested).toBe(true);
  expect(await running.cancel()).toMatchObject({ outcome: 'requested', execution: { state: 'cancelling' } });
  const member = await stage.person();
  expect(await member.cancelExecution(running.id)).toMatchObject({
    outcome: 'already_requested',
    execution: { started_by: 'admin', cancelled_by: 'admin' },
  });
  expect(await running.send(3, [body('cancelling', { by: 'me' }), body('cancelled')])).toMatchObject({
    applied: 1,
    through: 4,
    execution: { error: { code: 'cancelled' } },
  });
  expect((await running.cancel()).outcome).toBe('already_finished');
  expect((await fixed.cancel()).status).toBe(422);
  expect(await fixed.send()).toMatchObject({ cancel_requested: false, execution: { state: 'running' } });
});

it('gives a log whole as a file, without what is withheld', async () => {
  const secret = 'key-Hq83LmZp0TxR5vNc71WdKsYb94GfJe62';
  const lines = Array.from({ length: 1200 }, (_, number) => `Line ${number}: "é"`);
  const one = run();
  for (let from = 0; from < lines.length; from += 400)
    await one.send(from + 2, lines.slice(from, from + 400).map(line));
  await one.send(1202, [progress, line(`Cut at ${secret.slice(0, 10)}`), line(secret.slice(10))]);
  const withholding = await stage.admin.audit.withhold(secret);
  const file = await stage.admin.requestRaw('GET executions/log', { query: { id: one.id } });
  expect(file.headers.get('content-disposition')).toBe(`attachment; filename="${one.id}.log"`);
  expect((await file.text()).split('\n')).toEqual([...lines, 'Cut at [withheld]', '[withheld]', '']);
  await stage.admin.audit.liftWithholding(withholding.id);
});

it('fails a silent execution by timer, and stores few heartbeats', async () => {
  const [silent, beating] = [
    run({}, { 'decklog-silence-seconds': '1' }),
    run({}, { 'decklog-silence-seconds': '3600' }),
  ];
  await silent.send(2, [started]);
  expect(await lastValueFrom(stage.admin.followExecution(silent.id))).toMatchObject({
    data: { error: { code: 'unavailable' } },
  });
  expect((await silent.send(3, [completed()])).execution.state).toBe('failed');
  for (let beat = 0; beat < 5; beat++) await beating.send();
  for await (const { revision } of stage.admin.readStream(`execution-${beating.id}`))
    expect(revision).toBe(0);
  expect((await run({}, { 'decklog-silence-seconds': '3601' }).send()).status).toBe(400);
});
