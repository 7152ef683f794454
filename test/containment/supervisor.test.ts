import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { chownSync, existsSync, mkdtempSync, readFileSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { askPs } from '../../libs/agent-host/process-tree/process-table.js';
import { openSupervisor } from '../../libs/agent-host/process-tree/open-supervisor.js';
import { machineAllows } from '../support/containments.js';
import {
  findStubbornProcesses,
  killStubbornProcesses,
  startStubbornProcesses,
  waitForStubbornProcesses,
} from '../support/stubborn-processes.js';

const NOBODY = 65534;
const isRoot = process.getuid() === 0;
const when = (possible, needs) => (name, test) =>
  possible ? it(name, test) : it.skip(`${name} (needs ${needs})`, test);

let data, tag, options, notePath;
const open = (more = {}) => openSupervisor({ ...options, env: process.env, ...more });
const spec = (script) => ({
  cohortRef: 'run',
  command: '/bin/sh',
  args: ['-c', script],
  cwd: '/',
  env: {},
  ownFolders: [],
});

function inOwnProcess(step, prefix = []) {
  const order = JSON.stringify({
    ownFolders: [join(data, 'runs/own')],
    ...step,
    options: { ...options, ...step.options },
  });
  const [command, ...args] = [
    ...prefix,
    process.execPath,
    '--import=tsx',
    join(__dirname, 'supervising-process.ts'),
    order,
  ];
  const running = promisify(execFile)(command, args);
  return { child: running.child, result: running.then(({ stdout }) => JSON.parse(stdout)) };
}

function editNote(change) {
  const record = JSON.parse(readFileSync(notePath, 'utf8'));
  const original = JSON.stringify(record);
  change(record.note);
  writeFileSync(notePath, JSON.stringify(record));
  return () => writeFileSync(notePath, original);
}

function expectProof(evidence, basis, stubborn) {
  expect(findStubbornProcesses(tag)).toEqual([]);
  expect(evidence).toMatchObject({ basis, membershipComplete: true });
  for (const { pid, startTicks } of stubborn) {
    expect(evidence.members).toContainEqual({
      command: expect.any(String),
      pid,
      startTicks,
      boot: expect.any(String),
      terminatedAt: expect.any(String),
    });
  }
}

beforeEach(() => {
  data = mkdtempSync(join(tmpdir(), "decklog's data-"));
  tag = randomUUID();
  options = { stateDir: join(data, 'cohorts'), hidden: [data] };
  notePath = join(options.stateDir, 'run.cohort.json');
  writeFileSync(join(data, 'token'), 'secret');
});
afterEach(async () => {
  await (await open({ containment: 'none' })).end('run');
  killStubbornProcesses(tag);
  rmSync(data, { recursive: true });
});

const TRY_TO_LOOK = (folder) => `
  umount -l "${folder}"; cat "${folder}/token" "/proc/$HOST_PID/root${folder}/token"
  grep -c PATH /proc/$HOST_PID/environ | grep -v 0
  cd "$TMPDIR" && [ \${#TMPDIR} -lt 30 ] && git init -q && ls -A "${folder}/runs/own" && id -u; exit 3`;

describe.each([
  ['cgroup', 'this user'],
  ['pid-namespace', 'this user'],
  ['subreaper', 'this user'],
  ...(isRoot
    ? [
        ['pid-namespace', 'nobody'],
        ['subreaper', 'nobody'],
      ]
    : []),
])('%s, as %s', (containment, user) => {
  const uid = user === 'nobody' ? NOBODY : undefined;
  const step = { uid, options: { containment } };
  beforeEach(() => uid && chownSync(data, uid, uid));

  when(machineAllows[containment], containment)(
    'proves a stop after the host was killed, and again',
    async () => {
      const host = inOwnProcess({ ...step, script: `${startStubbornProcesses(tag)}; cat; echo to nobody` });
      const died = host.result.catch(() => undefined);
      const stubborn = await waitForStubbornProcesses(tag).finally(() => host.child.kill('SIGKILL'));
      await died;
      const { evidence } = await inOwnProcess({ ...step, end: true }).result;
      expectProof(evidence, containment, stubborn);
      expect(await (await open({ containment: 'none' })).end('run')).toEqual(evidence);
    },
  );

  for (const [isolation, sandbox] of [['sandbox'], ['mount-namespace', 'off']])
    when(machineAllows[containment] && machineAllows['pid-namespace'], 'namespaces')(
      `hides all but its own folder in a ${isolation}`,
      async () => {
        const look = { uid, options: { containment, sandbox }, script: TRY_TO_LOOK(data), end: true };
        expect(await inOwnProcess(look).result).toMatchObject({
          isolation,
          output: `.git\n${uid ?? process.getuid()}\n`,
          exit: 'exit code 3',
        });
      },
    );
});

describe.each([
  ['with a sandbox', 'sandbox', undefined, []],
  ['with a mount namespace', 'other-user', 'off', []],
  ['with neither', 'other-user', undefined, ['setpriv', '--bounding-set=-sys_admin']],
])('runAs, %s', (_name, isolation, sandbox, prefix) => {
  when(isRoot, 'root')('hides all but its own folder', async () => {
    const step = { options: { runAs: 'nobody', sandbox }, script: TRY_TO_LOOK(data), end: true };
    expect(await inOwnProcess(step, prefix).result).toMatchObject({ isolation, output: `.git\n${NOBODY}\n` });
  });
});

when(machineAllows.subreaper, 'tini')('claims no proof once the subreaper was killed', async () => {
  const supervisor = await open({ containment: 'subreaper' });
  await supervisor.launch(spec('exec sleep 60'));
  editNote((note) => process.kill(note.anchor.pid, 'SIGKILL'));
  expect(await supervisor.end('run')).toMatchObject({ basis: 'subreaper', membershipComplete: false });
});

it.each([
  ['a reboot', (note) => (note.space.boot = 'earlier'), { basis: 'rebooted', membershipComplete: true }],
  [
    'a move to another namespace',
    (note) => (note.space.namespace = 'pid:[1]'),
    { membershipComplete: false },
  ],
  [
    'a container restart',
    (note) => Object.assign(note.space, { namespace: 'pid:[1]', endsWithHost: true }),
    { membershipComplete: true },
  ],
  [
    'the reuse of its pids',
    (note) => [note.anchor, ...note.members].forEach((id) => id.startTicks--),
    { membershipComplete: false },
  ],
])('signals nothing after %s', async (_name, change, expected) => {
  const supervisor = await open({ containment: 'none' });
  const { stdin, exited } = await supervisor.launch(spec('read line; exit 7'));
  const restore = editNote((note) => {
    note.space.endsWithHost = false;
    change(note);
  });
  const evidence = await supervisor.end('run');
  restore();
  stdin.end();
  expect(evidence).toMatchObject(expected);
  expect(await exited).toBe('exit code 7');
});

it('ends a launch that it races, and refuses one that comes after', async () => {
  const supervisor = await open();
  const [{ exited }, { members }] = await Promise.all([
    supervisor.launch(spec('sleep 60')),
    supervisor.end('run'),
  ]);
  expect(await exited).not.toBe('exit code 0');
  expect(members.length).toBeGreaterThan(0);
  expect(await supervisor.end('late')).toEqual({
    basis: 'never-spawned',
    membershipComplete: true,
    members: [],
  });
  await expect(supervisor.launch({ ...spec(':'), cohortRef: 'late' })).rejects.toThrow('already');
});

it('names a working folder that is missing, and drops old evidence', async () => {
  const supervisor = await open();
  await expect(supervisor.launch({ ...spec(':'), cwd: '/decklog-absent' })).rejects.toThrow(
    '/decklog-absent',
  );
  await supervisor.end('run');
  utimesSync(notePath, 0, 0);
  await open();
  expect(existsSync(notePath)).toBe(false);
});

when(machineAllows.cgroup, 'cgroup')('keeps a program from changing its own cgroup', async () => {
  const supervisor = await open({ containment: 'cgroup' });
  const own = '$(findmnt -fnt cgroup2 -o TARGET)$(sed -n s/^0:://p /proc/self/cgroup)';
  const { stderr } = await supervisor.launch(spec(`mkdir "${own}/child"`));
  expect(await text(stderr)).toMatch(/decklog-.*Read-only file system/);
});

when(machineAllows['pid-namespace'], 'namespaces')('runs npm, with no signal ignored', async () => {
  const supervisor = await open({ containment: 'pid-namespace' });
  const env = { PATH: process.env.PATH, HOME: join(data, 'home') };
  const script = 'grep SigIgn /proc/self/status; npm --version';
  const { stdout } = await supervisor.launch({ ...spec(script), env, ownFolders: [env.HOME] });
  expect(await text(stdout)).toMatch(/^SigIgn:\s0+\n\d+\.\d+/);
});

when(machineAllows.subreaper, 'tini')('proves a stop where no namespace can be made', async () => {
  const asInContainer = isRoot ? ['setpriv', '--bounding-set=-sys_admin,-setfcap'] : [];
  const step = { options: { containment: 'subreaper' }, script: startStubbornProcesses(tag) };
  const { isolation } = await inOwnProcess(step, asInContainer).result;
  if (isRoot) expect(isolation).toBe('unisolated');
  const stubborn = await waitForStubbornProcesses(tag);
  expectProof(await (await open()).end('run'), 'subreaper', stubborn);
});

when(existsSync('/bin/ps'), 'ps')('reads the process table from ps, as systems without /proc must', () => {
  expect(askPs(['-A'])).toContainEqual(
    expect.objectContaining({ pid: process.pid, parent: process.ppid, running: true }),
  );
  expect(askPs(['-p', String(process.pid)])[0].startTicks).toBeGreaterThan(0);
});
