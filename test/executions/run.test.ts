import { findProcess } from '../../libs/host/cohort/process-table.js';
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
