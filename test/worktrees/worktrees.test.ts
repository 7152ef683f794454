import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Checkout, Diff, WorktreePage } from '../../libs/contracts/index.js';
import { requireValid } from '../../libs/contracts/validation.js';
import { finishTurn, loggedEvents, provedStopped } from '../e2e/scenes.js';
import { canRunPi, DUMMY_KEY } from '../support/harnesses.js';
import { hold, say, shell } from '../support/scripted-model.js';
import { said } from '../support/stage.js';
import { until } from '../support/until.js';
import { payload, refusal, TaskStage } from '../tasks/task-stage.js';
import { decklog, environmentOf } from '../terminal/command-line.js';
import { changedLines, Repository, worktreeOf } from './repository.js';

const SEAT = 'claude-code';
const stage = new TaskStage({
  config: JSON.stringify({
    seats: { pi: { policy: 'auto' }, [SEAT]: { policy: 'auto' } },
    workspaces: {
      app: { path: '../app', setup: 'echo ran >> setup.log' },
      part: '../mono/packages/web',
      fussy: { path: '../fussy', setup: 'test -e mended || { echo no registry; exit 3; }' },
      slow: { path: '../slow', setup: 'echo fetching; exec sleep 600', setupSeconds: 1 },
      endless: { path: '../endless', setup: 'while :; do echo >> beats; sleep 0.1; done' },
      fresh: '../fresh',
    },
  }),
});
const folder = (name) => join(stage.server.workspace, '..', name);
const read = (...path) => readFileSync(join(...path), 'utf8');
const run = (...args) => decklog(environmentOf(stage, owner), args);
let app, owner;

beforeAll(async () => {
  app = new Repository(folder('app'), { 'notes.txt': 'one\ntwo\nthree\n', '.gitignore': '*.log\n' });
  owner = await stage.person();
});

async function start(workspace, isolation, seat = SEAT) {
  const { conversation: id } = await owner.createConversation({ seat, workspace, isolation });
  return { id, ...(await control(id)) };
}

async function control(id) {
  const session = await owner.attach(id);
  if (session.state.binding.state === 'active') await session.takeOver();
  return { session, turn: (command) => finishTurn(session, stage.model.prompt(shell(command))) };
}

describe('two agents in one repository', () => {
  let first, second;

  it('change the same file at once without meeting, and each diff is right', async () => {
    app.write({ 'staged.txt': 'mine\n' });
    app.git('add', 'staged.txt');
    const untouched = () => [
      readFileSync(join(app.path, '.git/index')),
      app.git('log', 'HEAD'),
      app.git('status'),
    ];
    const before = untouched();
    const agents = await Promise.all(
      [SEAT, canRunPi() ? 'pi' : SEAT].map((seat) => start('app', 'worktree', seat)),
    );
    [first, second] = agents.map(({ id }) => id);

    const pauses = [hold(), hold()];
    const turns = ['left', 'right'].map((word, at) => {
      const edit = shell(`sed -i s/two/${word}/ notes.txt; echo ${word} > ${word}.txt`);
      return finishTurn(agents[at].session, stage.model.prompt(edit, say('Edited', pauses[at], '.')));
    });
    await Promise.all(pauses.map(({ reached }) => reached));
    const midway = await owner.checkouts.diff(first);
    for (const { release } of pauses) release();
    await Promise.all(turns);

    const [left, right] = await Promise.all([first, second].map((id) => owner.checkouts.diff(id)));
    expect(changedLines(left)).toEqual(['+left', '-two', '+left']);
    expect(changedLines(right)).toEqual(['-two', '+right', '+right']);
    expect(midway).toBe(left);
    for (const diff of [left, right]) app.checkPatch(diff);
    expect(read(app.path, 'notes.txt')).toBe('one\ntwo\nthree\n');
    expect(untouched()).toEqual(before);
    const checkout = await owner.checkouts.get(first);
    expect(checkout).toMatchObject({ branch: `decklog/${first.slice(0, 8)}`, sharedWith: 0 });
    requireValid(Checkout, checkout, 'answer');
    app.git('commit', '-qm', 'Mine');
  });

  it('go on in the same worktree after a crash, which is set up once, with a diff for each turn', async () => {
    const pause = hold();
    const { session } = await control(second);
    await session.send(stage.model.prompt(shell('echo cut > cut.txt'), say('Half', pause)));
    await pause.reached;
    await stage.server.kill();
    await stage.server.restart();
    await provedStopped(session);
    await finishTurn(session, stage.model.prompt(shell('git mv notes.txt moved.txt; git commit -qam Move')));

    expect(read(worktreeOf(stage.server.data, second), 'setup.log')).toBe('ran\n');
    expect(changedLines(await owner.checkouts.diff(second, 2))).toEqual(['+cut']);
    const third = await owner.checkouts.changes(second, 3);
    expect(third.files).toMatchObject([{ status: 'renamed', oldPath: 'notes.txt', path: 'moved.txt' }]);
    requireValid(Diff, third, 'answer');
    await expect(owner.checkouts.diff(second, 4)).rejects.toMatchObject(refusal('not_found', 'no turn 4'));
    await expect(owner.checkouts.diff(second, 0)).rejects.toMatchObject({ code: 'invalid_input' });
  });

  it('show their diffs only to those who may observe', async () => {
    const { person: watcher } = await stage.join(first, ['observe']);
    expect(await watcher.checkouts.diff(first)).toContain('+left');
    await expect(watcher.checkouts.removeWorktree(first)).rejects.toMatchObject({ code: 'forbidden' });
    for (const route of ['get', 'diff', 'changes'])
      await expect(stage.admin.checkouts[route](first)).rejects.toMatchObject({ code: 'not_found' });
    expect((await (await stage.person()).checkouts.listWorktrees()).items).toEqual([]);
    const page = await stage.admin.checkouts.listWorktrees({ limit: 1 });
    const rest = await stage.admin.checkouts.listWorktrees({ cursor: page.nextCursor });
    expect([...page.items, ...rest.items].map((item) => item.conversation).sort()).toEqual(
      [first, second].sort(),
    );
    requireValid(WorktreePage, page, 'answer');
  });

  it('keep their worktrees until the work is merged, and their diffs after that and a git gc', async () => {
    const remove = () => owner.checkouts.removeWorktree(second);
    const [path, branch] = [worktreeOf(stage.server.data, second), `decklog/${second.slice(0, 8)}`];
    await expect(remove()).rejects.toThrow('its agent is running');
    await (await control(second)).session.forceStop();
    await expect(remove()).rejects.toThrow('2 uncommitted files and 1 unmerged commit');
    app.git('-C', path, 'add', '.');
    app.git('-C', path, 'commit', '-qm', 'The rest');
    await expect(remove()).rejects.toThrow('it has 2 unmerged commits');
    const whole = await owner.checkouts.diff(second);

    app.git('merge', '-q', '--no-edit', branch);
    expect(JSON.parse((await run('worktree', 'prune', '--json')).stdout)).toEqual({
      removed: [second],
      kept: 1,
    });
    expect([existsSync(path), app.git('branch', '--list', branch)]).toEqual([false, '']);
    expect(await loggedEvents(stage, second, 'worktree-removed')).toMatchObject([
      { metadata: { actor: owner.id } },
    ]);
    expect((await run('worktree', 'list')).stdout).toMatch(
      new RegExp(`${first} +app +\\S+ +stopped +2 +0\n$`),
    );

    app.git('reflog', 'expire', '--expire=now', '--all');
    app.git('gc', '-q', '--prune=now');
    expect((await run('diff', second.slice(0, 8))).stdout).toBe(whole);
    expect(changedLines(await owner.checkouts.diff(second, 2))).toEqual(['+cut']);
  });
});

it('runs a task and its checks in a worktree, unasked', async () => {
  const prompt = stage.model.prompt(shell('echo done > task.txt'), say(payload()));
  const checks = ['cat task.txt setup.log'];
  const task = await stage.ended(
    (await stage.submit({ seat: SEAT, workspace: 'app', prompt, checks }, owner)).id,
  );
  expect(task).toMatchObject({
    isolation: 'worktree',
    result: { checks: [{ exit: 0, output: 'done\nran\n' }] },
  });
  expect(existsSync(join(app.path, 'task.txt'))).toBe(false);
  expect(changedLines(await owner.checkouts.diff(task.attempts[0].conversation))).toEqual(['+done']);
});

it('reports a set-up command that fails, and runs it again at a resume', async () => {
  new Repository(folder('fussy'), { a: '' });
  const { code, stdout, stderr } = await run(
    ...`new --seat ${SEAT} --workspace fussy --isolation worktree`.split(' '),
  );
  expect(code).toBe(1);
  expect(stderr).toMatch(/set-up command failed with exit code 3.*no registry/);
  writeFileSync(join(worktreeOf(stage.server.data, stdout.trim()), 'mended'), '');
  expect(await run('resume', stdout.trim())).toMatchObject({ code: 0 });
});

it('ends a set-up command at its time limit, and shows what it printed', async () => {
  new Repository(folder('slow'), { a: '' });
  const { code, stderr } = await run(
    ...`new --seat ${SEAT} --workspace slow --isolation worktree`.split(' '),
  );
  expect(code).toBe(1);
  expect(stderr).toMatch(/set-up command failed.*fetching.*ended after 1 s/s);
});

it('ends a set-up command when the conversation is stopped, and starts no agent', async () => {
  new Repository(folder('endless'), { a: '' });
  const starting = owner.createConversation({ seat: SEAT, workspace: 'endless', isolation: 'worktree' });
  const id = await until(async () => {
    const { items } = await owner.checkouts.listWorktrees({ limit: 1 });
    return items[0]?.workspace === 'endless' && items[0].conversation;
  });
  await until(() => existsSync(join(worktreeOf(stage.server.data, id), 'beats')));
  expect(await run('stop', id, '--force', '--yes')).toMatchObject({ code: 0 });
  await starting;
  expect(execFileSync('ps', ['-A', '-o', 'args']).toString()).not.toContain('echo >> beats');
  expect((await owner.attach(id)).state.binding.state).not.toBe('active');
});

it('marks an edit to a protected name in the list of files', async () => {
  const { id, turn } = await start('app', 'worktree');
  await turn('mkdir .github; echo on > .github/ci.yml; echo x > plain.txt');
  expect((await run('diff', id, '--files')).stdout).toMatch(
    /PROTECTED +STATE\n.*ci.yml +yes +uncommitted\n.*plain.txt +- /,
  );
});

it('works in the same subfolder of a worktree, and leaves the rest of a shared repository out', async () => {
  const mono = new Repository(folder('mono'), { 'packages/web/page.txt': 'old\n', 'top.txt': 'old\n' });
  const paths = async (isolation) => {
    const { id, turn } = await start('part', isolation);
    await turn('echo new | tee page.txt ../../top.txt');
    return (await owner.checkouts.changes(id)).files.map(({ path }) => path);
  };
  expect(await paths('worktree')).toEqual(['packages/web/page.txt', 'top.txt']);
  expect(mono.git('status', '--short')).toBe('');
  expect(await paths('shared')).toEqual(['packages/web/page.txt']);
});

it('says so where there is no git, and warns when agents share the folder', async () => {
  const { id, turn } = await start('main');
  await expect(start('main', 'worktree')).rejects.toMatchObject(refusal('refused', 'not a git repository'));
  await turn('git init -q; echo early > early.txt');
  await turn('echo late > late.txt');
  expect(await owner.checkouts.diff(id)).toMatch(/^# This starts at turn 2.*\ndiff --git a\/late.txt/);
  await expect(owner.checkouts.diff(id, 1)).rejects.toThrow('Turn 1 has no snapshot');

  mkdirSync(folder('fresh'));
  const { id: lone } = await start('fresh');
  await expect(owner.checkouts.diff(lone)).rejects.toMatchObject(refusal('refused', 'not a git repository'));
  expect((await run('new', '--seat', SEAT, '--workspace', 'fresh')).stderr).toContain('folder with 1 other');
  expect((await owner.checkouts.get(lone)).sharedWith).toBe(1);
});

describe('a repository with no commit', () => {
  let fresh, id;
  beforeAll(() => void (fresh = new Repository(folder('fresh'))));

  it('can have no worktree', async () => {
    await expect(start('fresh', 'worktree')).rejects.toMatchObject(refusal('refused', 'has no commit yet'));
    await expect(stage.submit({ workspace: 'fresh', isolation: 'worktree' })).rejects.toThrow(
      'has no commit yet',
    );
  });

  it('has diffs, which name binary and huge files and keep odd names and line ends', async () => {
    ({ id } = await start('fresh'));
    expect(await owner.checkouts.diff(id)).toBe('');
    const { turn, session } = await control(id);
    await turn(
      `printf 'a\\0b' > logo.bin; seq 400000 > huge.txt; printf 'x\\r\\ny' > "it's né.txt"; ln -s /etc/hostname link; echo made`,
    );
    expect(said(session, 'tool').at(-1)).toContain('made');
    const { files } = await owner.checkouts.changes(id);
    expect(files.map(({ path, omitted, patch }) => [path, omitted, patch && changedLines(patch)])).toEqual([
      ['huge.txt', 'huge', null],
      ["it's né.txt", null, ['+x\r', '+y']],
      ['link', null, ['+/etc/hostname']],
      ['logo.bin', 'binary', null],
    ]);
    const diff = await owner.checkouts.diff(id);
    expect(diff).toContain('# "huge.txt" was added, and is not shown: it is over 1 MiB.\n');
    expect(() => new Repository(folder('copy')).checkPatch(diff)).toThrow(/incomplete.*"huge.txt" was added/);
    expect((await owner.checkouts.get(id)).turns[0].changed).toBe(true);
    fresh.git('gc', '-q', '--prune=now');
    fresh.git('fsck');
    expect((await run('diff', id, '--turn', '1')).stdout).toBe(diff);
  });

  it("hides a seat's secret and withheld text", async () => {
    const pasted = 'pasted-first-line\npasted-second-line';
    fresh.write({ '.git/pasted': `${pasted}\n`, '.git/key': `key=${DUMMY_KEY}\n` });
    await (await control(id)).turn('cp .git/key key.env; cp .git/pasted pasted.txt');
    await stage.admin.audit.withhold(pasted);
    const diff = await owner.checkouts.diff(id, 2);
    expect(changedLines(diff)).toEqual(['+key=[masked]', '+[withheld]', '+[withheld]']);
    expect(diff).not.toContain(fresh.git('hash-object', 'pasted.txt').slice(0, 7));
    expect(diff).toContain((await owner.checkouts.changes(id, 2)).files.map(({ patch }) => patch).join(''));
    expect(() => new Repository(folder('copy')).checkPatch(diff)).toThrow('with a secret hidden');
    expect(await owner.checkouts.diff(id, 1)).toContain('# "logo.bin" was added, and is not shown');
  });
});
