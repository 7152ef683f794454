import { closeSync, existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { text } from 'node:stream/consumers';
import { makePipes, OutputPipe } from '../../apps/cli/executions/output-pipe.js';
import { findProcess } from '../../libs/agent-host/process-tree/process-table.js';
import { Stage } from '../support/stage.js';
import { until } from '../support/until.js';
import { CommandRun, decklog, environmentOf } from '../terminal/command-line.js';

const stage = new Stage();
const env = () => environmentOf(stage, stage.admin);
const shell = (title: string, script: string, ...flags: string[]) => [
  'run',
  '--title',
  title,
  ...flags,
  '--',
  'sh',
  '-c',
  script,
];
const titled = (title: string) =>
  until(async () => (await stage.admin.listExecutions()).executions.find((one) => one.title === title));

it('passes stdin, output and the exit code through, and splits a long line', async () => {
  const long = 'é'.repeat(5000);
  const ran = await decklog(
    env(),
    shell('through', 'cat; printf "\\033[1mbad" > /dev/stderr; exit 3'),
    `${long}\n`,
  );
  expect(ran).toEqual({ code: 3, stdout: `${long}\n`, stderr: '\x1b[1mbad' });
  const { id, error } = await titled('through');
  expect(error?.message).toContain('code 3');
  const [logs, shown, listed] = await Promise.all(
    [['logs', id, '--follow'], ['show', id, '--json'], ['list']].map((args) =>
      decklog(env(), ['executions', ...args]),
    ),
  );
  expect(logs!.code).toBe(1);
  expect(logs!.stdout.replace('bad', '').replaceAll('\n', '')).toBe(long);
  expect(JSON.parse(shown!.stdout).state).toBe('failed');
  expect(listed!.stdout).toContain(id);
});

it('ends when the command does, with all its output, and leaves what that started alive', async () => {
  const [gate, proof] = ['go-on', 'lived'].map((name) => join(stage.server.workspace, name));
  const background = `(for _ in $(seq 600); do [ -e ${gate} ] && break; sleep 0.1; done; echo late && touch ${proof}) &`;
  const run = new CommandRun(env(), shell('parent', `${background} seq 40000`));
  const { id } = await titled('parent');
  const { code, stdout } = await run.ended;
  expect([code, stdout.split('\n').length, existsSync(proof)]).toEqual([0, 40001, false]);
  expect((await decklog(env(), ['executions', 'logs', id])).stdout === stdout).toBe(true);
  writeFileSync(gate, '');
  await until(() => existsSync(proof));
});

it('passes on what is still in the pipe when its own reader is behind', async () => {
  const [destination, lines] = [Object.assign(new PassThrough({ highWaterMark: 1 }), { fd: 1 }), []];
  const pipe = new OutputPipe(makePipes(1)[0], destination, (text) => lines.push(text));
  writeFileSync(pipe.writer, 'one\n');
  await until(() => lines.length > 0);
  writeFileSync(pipe.writer, 'two\n'.repeat(10_000));
  await pipe.finish();
  closeSync(pipe.writer);
  const all = `one\n${'two\n'.repeat(10_000)}`;
  expect([await text(destination.end()), lines.join('')]).toEqual([all, all]);
});

it('shows watchers a progress bar as it moves, and of a finished line only what a terminal leaves', async () => {
  const gate = join(stage.server.workspace, 'bar');
  const wait = (step) => `until [ -e ${gate}${step} ]; do sleep 0.05; done`;
  const script = `printf '1%%\\r2%%\\r'; ${wait(1)}; printf '\\033[1G50%%'; ${wait(2)}; printf '\\r99%%\\r100%%\\r\\ndone\\r\\n'`;
  const run = new CommandRun(env(), shell('bar', script));
  const { id } = await titled('bar');
  const lines = async () =>
    (await stage.admin.listExecutionEvents(id)).events.flatMap(({ data }) => data?.message ?? []);
  for (const step of [1, 2]) {
    await until(async () => (await lines()).length === step);
    writeFileSync(`${gate}${step}`, '');
  }
  expect((await run.ended).stdout).toBe('1%\r2%\r\x1b[1G50%\r99%\r100%\r\ndone\r\n');
  expect(await lines()).toEqual(['2%', '50%', '100%', 'done']);
});

it('ends the whole tree on cancel', async () => {
  const run = new CommandRun(env(), shell('tree', 'setsid sleep 100 & echo $!; wait'));
  const pid = Number(await until(() => run.stdout));
  const { id } = await titled('tree');
  expect((await decklog(env(), ['executions', 'cancel', id])).code).toBe(0);
  await run.ended;
  expect(findProcess(pid)?.running).toBeFalsy();
  expect((await stage.admin.getExecution(id)).state).toBe('cancelled');
});

it('passes a signal on', async () => {
  const run = new CommandRun(
    env(),
    shell('signal', 'trap "exit 9" TERM; echo ready; while :; do sleep 0.1; done'),
  );
  await until(() => run.stdout);
  run.child.kill('SIGTERM');
  expect((await run.ended).code).toBe(9);
});

it('loses no line through a kill, and neither fails nor stalls while the server is away', async () => {
  const gate = `${stage.server.workspace}/gate`;
  const run = new CommandRun(
    env(),
    shell('many', `seq 10000; until [ -e ${gate} ]; do sleep 0.05; done; seq 10001 30000`),
  );
  const { id } = await titled('many');
  await until(async () => (await stage.admin.getExecution(id)).last_sequence > 1000);
  await stage.server.kill();
  const unreported = await decklog(env(), shell('away', `touch ${gate}; echo fine`));
  expect(unreported).toMatchObject({
    code: 0,
    stdout: 'fine\n',
    stderr: expect.stringContaining('incomplete'),
  });
  await until(() => run.stdout.endsWith('30000\n'));
  await stage.server.restart();
  expect((await run.ended).code).toBe(0);
  const logs = await decklog(env(), ['executions', 'logs', id, '--follow']);
  expect([logs.code, logs.stdout === run.stdout]).toEqual([0, true]);
});

it('exits as a shell does for a command that does not exist', async () => {
  expect(await decklog(env(), ['run', '--', 'no-such-program'])).toMatchObject({
    code: 127,
    stderr: expect.stringContaining('not found'),
  });
});

it('tells by exit code what it cannot find or read', async () => {
  const misuses = [
    ['show', 'x-20260101T000000Z-00000000'],
    ['logs', 'x-1'],
    ['list', '--limit', '0'],
  ];
  const ran = await Promise.all(misuses.map((args) => decklog(env(), ['executions', ...args])));
  expect(ran.map(({ code }) => code)).toEqual([4, 2, 2]);
});
