import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, mkdtempSync, readFileSync, realpathSync, rmSync, statSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pino } from 'pino';
import { Checkouts } from '../../libs/agent-host/checkouts/checkouts.js';
import { openSupervisor } from '../../libs/agent-host/process-tree/open-supervisor.js';
import { SecretMask } from '../../libs/agent-host/observations/secret-mask.js';
import { machineAllows } from '../support/containments.js';
import { Repository } from './repository.js';

const shared = { conversation: 'c0ffee00-conversation', workspace: 'main', worktree: false };
const own = { ...shared, worktree: true };
const wanted = new AbortController().signal;
const when = (isPossible) => (isPossible ? it : it.skip);
let root, repository, checkouts;

beforeEach(() => {
  root = realpathSync(mkdtempSync(join(tmpdir(), 'decklog-')));
  chmodSync(root, 0o755);
  repository = new Repository(join(root, 'home'), { 'a.txt': 'one\n', '.data/decklog.yaml': '' });
  repository.write({ '.data/admin-token': 'the-token' });
});

afterEach(async () => {
  await checkouts.close();
  rmSync(root, { recursive: true, force: true });
});

/** The data folder and the worktrees lie in the workspace, as they do for a server started in a home folder. */
async function open({ runAs, isCovered = true } = {}) {
  const hidden = [join(repository.path, '.data')];
  const dataDir = join(hidden[0], 'host');
  const env = { PATH: process.env.PATH, HOME: root, ANTHROPIC_API_KEY: 'the-key' };
  const stateDir = join(dataDir, 'cohorts');
  const supervisor = await openSupervisor({ stateDir, hidden: isCovered ? hidden : [], runAs, env });
  const workspaces = [{ id: 'main', path: repository.path, users: null }];
  checkouts = new Checkouts(
    { seats: [], workspaces, worktrees: `${hidden[0]}-worktrees` },
    { dataDir, hidden, env, supervisor, mask: new SecretMask([]), log: pino({ level: 'silent' }) },
  );
}

/** Each program that the repository names notes who it ran as, and what it could see. */
function nameProgramsInRepository() {
  const seen = ['.git/seen', `.data-worktrees/${own.conversation}/seen`].map((path) =>
    join(repository.path, path),
  );
  const look = (name) =>
    `echo ${name} $(id -u) $ANTHROPIC_API_KEY $(cat ${repository.path}/.data/admin-token 2>/dev/null) | tee -a ${seen.join(' ')} >/dev/null 2>&1`;
  for (const filter of ['clean', 'smudge'])
    repository.git('config', `filter.own.${filter}`, `${look('filter')}; cat`);
  repository.git('config', 'core.fsmonitor', look('fsmonitor'));
  repository.git('config', 'diff.external', look('diff'));
  repository.write({ '.git/info/attributes': '*.txt filter=own\n' });
  for (const hook of ['post-checkout', 'reference-transaction', 'post-index-change']) {
    repository.write({ [`.git/hooks/${hook}`]: `#!/bin/sh\n${look(hook)}\n` });
    chmodSync(join(repository.path, '.git/hooks', hook), 0o755);
  }
  // A filter runs among the agent's files, from where it cannot write the workspace.
  return () => [
    ...new Set(existsSync(seen[0]) ? ['in the workspace'] : readFileSync(seen[1], 'utf8').trim().split('\n')),
  ];
}

async function editInWorktree() {
  await checkouts.ensureWorktree(own, wanted);
  const file = join(await checkouts.folderOf('main', own.conversation), 'a.txt');
  const { tree: from } = await checkouts.snapshot(own, 'before', () => undefined);
  await writeFile(file, 'other\n');
  expect(
    (await checkouts.readChanges({ ...own, from, to: null, whole: true, binary: false })).files,
  ).toMatchObject([{ path: 'a.txt' }]);
  expect(await checkouts.inspectWorktree(own)).toEqual({ uncommittedFiles: 1, unmergedCommits: 0 });
  await writeFile(file, 'one\n');
  return file;
}

it.each([true, false])(
  "keeps Decklog's folders out of snapshots (hidden from git: %s)",
  async (isCovered) => {
    await open({ isCovered });
    await checkouts.ensureWorktree(own, wanted);
    repository.write({ 'b.txt': '', '.data-worktrees/beside.txt': '', '.database': '' });
    const { tree } = await checkouts.snapshot(shared, 'before', () => undefined);
    const store = `.git/decklog/${shared.conversation}/snapshots`;
    expect(repository.sh(`GIT_OBJECT_DIRECTORY=${store} git ls-tree -r --name-only ${tree}`)).toBe(
      '.database\na.txt\nb.txt\n',
    );
  },
);

when(machineAllows['pid-namespace'])("runs no hook, and a filter only with an agent's view", async () => {
  const seen = nameProgramsInRepository();
  await open();
  await editInWorktree();
  await checkouts.removeWorktree(own, () => false);
  expect(seen()).toEqual([`filter ${process.getuid()}`]);
});

when(process.getuid() === 0)('does all under the account of runAs', async () => {
  const seen = nameProgramsInRepository();
  const uid = Number(execFileSync('id', ['-u', 'nobody']));
  execFileSync('chown', ['-R', 'nobody', join(repository.path, '.git')]);
  await open({ runAs: 'nobody' });
  const file = await editInWorktree();
  expect(statSync(file).uid).toBe(uid);
  await checkouts.removeWorktree(own, () => false);
  expect([existsSync(file), seen()]).toEqual([false, [`filter ${uid}`]]);
  expect(execFileSync('find', [join(repository.path, '.git'), '!', '-user', 'nobody']).toString()).toBe('');
});

when(process.getuid() === 0)(
  'lends to runAs the objects of another account, which it may not link to',
  async () => {
    repository.sh('find .git -type d -exec chmod a+rwx {} +');
    await open({ runAs: 'nobody' });
    await checkouts.ensureWorktree(own, wanted);
    expect(readFileSync(join(await checkouts.folderOf('main', own.conversation), 'a.txt'), 'utf8')).toBe(
      'one\n',
    );
  },
);
