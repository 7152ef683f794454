import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { firstValueFrom, take, toArray } from 'rxjs';
import { WorkerApi } from '../../libs/client/index.js';
import { PAYLOAD_CHECK, type Claim, type Result } from '../../libs/contracts/tasks/index.js';
import { DUMMY_KEY } from '../support/harnesses.js';
import type { Person } from '../support/stage.js';
import {
  findStubbornProcesses,
  startStubbornProcesses,
  waitForStubbornProcesses,
} from '../support/stubborn-processes.js';
import { until } from '../support/until.js';
import { refusal, resultFor, TaskStage, WORKER } from './task-stage.js';

const config = `
seats:
  open: { harness: claude-code, policy: { mode: auto } }
  asking: { harness: claude-code }
  private: { harness: claude-code, users: [nobody] }
`;
const stage = new TaskStage({
  config,
  env: { DECKLOG_BUILT_IN_WORKER: 'off', DECKLOG_TASK_LEASE_SECONDS: '600' },
});
let member: Person;
let service: Person;
let api: WorkerApi;

beforeAll(async () => {
  member = await stage.person();
  const worker = await stage.service();
  [service, api] = [worker, worker.api];
});
afterEach(async () => {
  for (const { id } of (await stage.admin.listTasks({ state: 'queued' })).items)
    await stage.admin.cancelTask(id);
});

describe('submitting', () => {
  it('fills in the defaults, and warns of approvals and of the lack of a worker', async () => {
    const task = await stage.submit({ seat: 'asking', checks: [] }, member);
    expect(task).toMatchObject({ state: 'queued', kind: 'cli', workspace: 'main', maxAttempts: 3, fence: 0 });
    expect(task.checks).toEqual([PAYLOAD_CHECK]);
    expect(task.warnings).toEqual([
      expect.stringContaining('approvals'),
      expect.stringContaining('No cli worker'),
    ]);

    await api.claim({ worker: WORKER, kind: 'api' });
    expect(await stage.submit({ kind: 'api' })).toMatchObject({ seat: null, workspace: null, warnings: [] });
  });

  it("makes one task of racing repeats, and keeps each actor's keys apart", async () => {
    const submit = (who: Person, prompt: string) =>
      who.submitTask({ title: 't', prompt }, { idempotencyKey: 'key' });
    const repeats = await Promise.all([1, 2, 3].map(() => submit(member, 'one')));
    expect(new Set(repeats.map(({ id }) => id)).size).toBe(1);
    expect(await stage.eventsOf(repeats[0]!.id)).toHaveLength(1);
    await expect(submit(member, 'two')).rejects.toMatchObject(refusal('conflict', 'different submission'));
    expect((await submit(stage.admin, 'one')).id).not.toBe(repeats[0]!.id);
  });

  it.each([
    [{ checks: ['é'.repeat(513)] }, 'invalid_input', 'task.checks.0 is 1026 bytes'],
    [{ checks: ['true', 'one\ntwo'] }, 'invalid_input', 'task.checks.1 must be one line'],
    [{ checks: [' '] }, 'invalid_input', 'task.checks.0 is blank'],
    [{ maxAttempts: 0 }, 'invalid_input', 'task.maxAttempts'],
    [{ kind: 'api' as const, seat: 'open' }, 'invalid_input', 'task.seat'],
    [{ seat: 'private' }, 'not_found', 'no seat private that you may use'],
    [{ workspace: 'other' }, 'not_found', 'no workspace other'],
  ])('refuses bad submission %#', async (submission, code, words) => {
    await expect(stage.submit(submission, member)).rejects.toMatchObject(refusal(code, words));
  });

  it('keeps each role to its own routes', async () => {
    const guest = await stage.person('guest');
    const asMember = new WorkerApi({ url: stage.server.url, token: member.token });
    const forbidden = { code: 'forbidden' };
    await expect(stage.submit({}, service)).rejects.toMatchObject(forbidden);
    await expect(asMember.claim({ worker: WORKER, kind: 'cli' })).rejects.toMatchObject(forbidden);
    await expect(guest.listTasks()).rejects.toMatchObject(forbidden);
    await expect(firstValueFrom(guest.subscribe('tasks'))).rejects.toMatchObject(forbidden);
  });

  it('pages newest first, by state', async () => {
    const ids = [];
    for (let count = 0; count < 3; count++) ids.unshift((await stage.submit()).id);
    const first = await member.listTasks({ state: 'queued', limit: 2 });
    const second = await member.listTasks({ state: 'queued', limit: 2, cursor: first.nextCursor });
    expect([...first.items, ...second.items].map(({ id }) => id)).toEqual(ids);
    expect(second.nextCursor).toBeNull();
  });
});

describe('a claim', () => {
  it('waits for a task of its kind, and shows in the projection', async () => {
    const waiting = api.claim({ worker: WORKER, kind: 'api', waitSeconds: 60 });
    await stage.submit({ kind: 'cli' });
    const { id } = await stage.submit({ kind: 'api' });
    const claim = (await waiting)!;
    expect(claim).toMatchObject({ task: id, fence: 1, leaseSeconds: 600, spec: { prompt: 'Do it.' } });

    const states: string[] = [];
    const seen = member.subscribe('tasks', id).subscribe(({ value }) => states.push(value!.state));
    await until(() => states.length > 0);
    await api.heartbeat(claim);
    await api.sendResult(resultFor(claim));
    await until(() => states.includes('completed'));
    seen.unsubscribe();
    expect(states).toEqual(['running', 'completed']);
    expect(await firstValueFrom(member.subscribe('tasks').pipe(take(2), toArray()))).toHaveLength(2);
  });

  it('takes a result only from its actor, worker, fence and attempt, and logs each refusal', async () => {
    const first = await stage.claimed(api);
    const claim = await api.resume(first.task, { worker: WORKER, fence: 1 });
    expect(claim.fence).toBe(1);
    const stale: [WorkerApi, Result, string][] = [
      [(await stage.service()).api, resultFor(claim), 'another actor'],
      [api, resultFor(claim, { worker: 'test.worker.two' }), 'another worker'],
      [api, resultFor(claim, { fence: 2 }), 'fence is 1'],
      [api, resultFor(first), 'another attempt'],
    ];
    for (const [caller, result, why] of stale)
      await expect(caller.sendResult(result)).rejects.toMatchObject(refusal('conflict', why));
    await expect(api.heartbeat(first)).rejects.toMatchObject({ code: 'conflict' });

    const result = resultFor(claim);
    const task = await api.sendResult(result);
    expect(task).toMatchObject({ state: 'completed', result, attempts: [{ state: 'resumed' }, { result }] });
    expect(await api.sendResult(result)).toEqual(task);
    await expect(api.sendResult({ ...result, summary: 'Other' })).rejects.toMatchObject({ code: 'conflict' });
    const types = (await stage.eventsOf(task.id)).map(({ type }) => type);
    expect(types.filter((type) => type.startsWith('result-')).join(' ')).toBe(
      `${'result-refused '.repeat(4)}result-accepted result-refused`,
    );
  });

  it('is retried after a backoff until its attempts are spent, but not after a refusal', async () => {
    const first = await stage.claimed(api, { maxAttempts: 2 });
    const { state, retryAt } = await api.sendResult(resultFor(first, { status: 'timed_out' }));
    expect(state).toBe('queued');
    const second = (await api.claim({ worker: WORKER, kind: 'cli', waitSeconds: 60 }))!;
    const spent = await api.sendResult(resultFor(second, { status: 'provider_error' }));
    expect(spent).toMatchObject({ state: 'failed', fence: 2, result: { status: 'provider_error' } });
    expect(spent.attempts[1]!.startedAt >= retryAt!).toBe(true);

    const refused = await api.sendResult(resultFor(await stage.claimed(api), { status: 'refused' }));
    expect(refused).toMatchObject({ state: 'failed', fence: 1 });
  });

  it('hears of a cancel by heartbeat, after which nothing is retried', async () => {
    const claim = await stage.claimed(api);
    expect(await member.cancelTask(claim.task)).toMatchObject({ state: 'running', cancelRequested: true });
    expect(await api.heartbeat(claim)).toMatchObject({ cancelRequested: true });
    await expect(api.openConversation(claim)).rejects.toMatchObject(refusal('conflict', 'being cancelled'));
    expect(await api.sendResult(resultFor(claim, { status: 'timed_out' }))).toMatchObject({
      state: 'cancelled',
    });
  });

  it('is good for one conversation, which a resume stops before the next starts', async () => {
    await expect(service.createConversation({ seat: 'open', workspace: 'main' })).rejects.toMatchObject({
      code: 'forbidden',
    });
    const first = await stage.claimed(api, { seat: 'open' }, member);
    const [{ conversation }, again] = await Promise.all([
      api.openConversation(first),
      api.openConversation(first),
    ]);
    expect(again.conversation).toBe(conversation);
    const grants = await member.listGrants(conversation);
    expect(grants.map(({ actor, capabilities }) => [actor, capabilities.includes('approve')]).sort()).toEqual(
      [
        [member.id, true],
        [service.id, false],
      ],
    );

    const second = await api.resume(first.task, { worker: WORKER, fence: 1 });
    await expect(api.openConversation(first)).rejects.toMatchObject({ code: 'conflict' });
    const next = await until(() => api.openConversation(second).catch(() => null));
    expect(next.conversation).not.toBe(conversation);
    expect((await member.getConversation(conversation)).availability).toBe('offline');
    await expect(service.getConversation(conversation)).rejects.toMatchObject({ code: 'not_found' });
  });
});

describe('a check', () => {
  it("runs once in the workspace, without Decklog's secrets, and cannot be overruled", async () => {
    const commands = [
      'echo ran >> count; env',
      `seq 100000; printf '\\033[31m${DUMMY_KEY}\\033[0m\\a\\r\\n' >&2; exit 3`,
      'touch intruder',
    ];
    const claim = await stage.claimed(api, { checks: commands.slice(0, 2) });
    const environment = await api.runCheck(claim, commands[0]!);
    expect(await api.runCheck(claim, commands[0]!)).toEqual(environment);
    expect(readFileSync(join(stage.server.workspace, 'count'), 'utf8')).toBe('ran\n');
    expect(environment).toMatchObject({ exit: 0, output: expect.stringContaining('PATH=') });
    expect(environment.output).not.toMatch(/DECKLOG_|API_KEY/);

    const { exit, output } = await api.runCheck(claim, commands[1]!);
    expect([exit, output!.length, output!.slice(-16)]).toEqual([3, 4096, '100000\n[masked]\n']);
    await expect(api.runCheck(claim, commands[2]!)).rejects.toMatchObject(
      refusal('invalid_input', 'check.command'),
    );
    await expect(api.runCheck({ ...claim, fence: 2 }, commands[0]!)).rejects.toMatchObject({
      code: 'conflict',
    });
    await expect(api.sendResult(resultFor(claim))).rejects.toMatchObject(
      refusal('conflict', 'failed on the host'),
    );
  });

  it('that a kill of the server cut off is not run again in its attempt', async () => {
    const command = 'echo ran >> cut-off; sleep 600';
    const runs = () =>
      readFileSync(join(stage.server.workspace, 'cut-off'), { encoding: 'utf8', flag: 'a+' });
    const claim = await stage.claimed(api, { checks: [command] });
    const checking = api.runCheck(claim, command).catch(() => undefined);
    await until(runs);
    await stage.server.kill();
    await checking;
    await stage.server.restart();

    await expect(api.runCheck(claim, command)).rejects.toMatchObject(refusal('refused', 'was cut off'));
    expect(runs()).toBe('ran\n');
  });

  it('ends at the timeout', async () => {
    const claim = await stage.claimed(api, { checks: ['sleep 600'], timeoutSeconds: 1 });
    expect(await api.runCheck(claim, 'sleep 600')).toMatchObject({
      exit: 124,
      output: 'The command was ended after 1 s.',
    });
  });

  it('is ended by a cancel, with all that it started, before the task counts as cancelled', async () => {
    const tag = randomUUID();
    const command = `${startStubbornProcesses(tag)}; sleep 600`;
    const claim = await stage.claimed(api, { checks: [command] });
    const checking = api.runCheck(claim, command).catch((error: unknown) => error);
    await waitForStubbornProcesses(tag);
    await member.cancelTask(claim.task);
    expect(await checking).toMatchObject(refusal('conflict', 'being cancelled'));
    expect(findStubbornProcesses(tag)).toEqual([]);
    expect(await api.sendResult(resultFor(claim, { status: 'cancelled' }))).toMatchObject({
      state: 'cancelled',
    });
  });
});

describe('a result', () => {
  let claim: Claim;
  beforeAll(async () => {
    claim = await stage.claimed(api, { checks: ['true'] });
  });

  const post = (body: string) =>
    fetch(`${stage.server.url}/api/v1/tasks/${claim.task}/result`, {
      method: 'POST',
      headers: { authorization: `Bearer ${service.token}` },
      body,
    });
  const text = (fields: object = {}) => JSON.stringify({ ...resultFor(claim), ...fields });
  const swap = (from: string, to: string) => () => text().replace(from, to);
  const set = (fields: object) => () => text(fields);
  const check = (fields: object) => set({ checks: [{ command: 'true', exit: 0, ...fields }] });
  const failure = (message: string) => set({ status: 'refused', error: { code: 'no', message } });

  it.each([
    ['result.fence is a duplicate key', swap('"fence":1', '"fence":1,"fence":1')],
    ['result.status is a duplicate key', swap('"status"', '"st\\u0061tus":"refused","status"')],
    ['result.checks.0.exit is a duplicate key', swap('"exit":0', '"exit":1,"exit":0')],
    ['result.Status is not a field', swap('"status"', '"Status"')],
    ['result.checks.0.EXIT is not a field', swap('"exit"', '"EXIT"')],
    ['result.__proto__ is not a known field', swap('"fence"', '"__proto__":{},"fence"')],
    ['result.status is missing', set({ status: undefined })],
    ['result.summary must be text of 1 to 160', set({ summary: 'x'.repeat(161) })],
    ['result.detail is 65538 bytes', set({ detail: 'é'.repeat(32_769) })],
    ['result.checks.0.command is 1026 bytes', check({ command: '€'.repeat(342) })],
    ['result.checks.0.output is 4100 bytes', check({ output: '😀'.repeat(1025) })],
    ['result.error.message is 514 bytes', failure('é'.repeat(257))],
    ['result.summary must be one line', set({ summary: 'a\tb' })],
    ['result.detail must be free of control', set({ detail: 'a\r\nb' })],
    ['result.checks.0.output must be free of control', check({ output: '\u009b31m' })],
    ['result.checks.0.sha must be one line', check({ sha: 'a\u007f' })],
    ['result.error.message must be one line', failure('a\nb')],
    ['result.finished is before', set({ finished: '2030-01-01T09:59:59Z' })],
    ['result.finished is before', set({ finished: '2030-01-01T11:00:00+02:00' })],
    [
      'result.finished is before',
      set({ started: '2030-01-01T10:00:01.0002Z', finished: '2030-01-01T10:00:01.0001Z' }),
    ],
    ['result.finished is before', set({ started: '2029-12-31t23:59:60z', finished: '2029-12-31T23:59:59Z' })],
    ['result.checks must list', check({ exit: 1 })],
    ['result.checks lacks "true"', check({ command: 'other' })],
    ['result.error must be absent', set({ error: { code: 'no', message: '' } })],
    ['result.usage must be absent', set({ usage: { input_tokens: 1, output_tokens: 1 } })],
    ['result.kind must be cli', set({ kind: 'api', model: { provider: 'p', requested: 'm' } })],
    ['result.task is not the task', set({ task: '0'.repeat(26) })],
  ])('is refused (%#): %s', async (words, body) => {
    const response = await post(body());
    expect([response.status, await response.json()]).toMatchObject([
      400,
      { error: refusal('invalid_input', words) },
    ]);
  });

  it('is accepted at every limit, with a BOM, and with times that only look reversed', async () => {
    const body = text({
      summary: '😀'.repeat(160),
      detail: `\n\t${'é'.repeat(32_767)}`,
      started: '2030-01-01T12:00:00+02:00',
      finished: '2030-01-01T04:30:00-05:30',
    });
    expect(await (await post(`\uFEFF${body}\r\n`)).json()).toMatchObject({
      state: 'completed',
      result: JSON.parse(body),
    });
  });
});
