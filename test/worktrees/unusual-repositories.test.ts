import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { SNAPSHOT_QUOTA_BYTES } from '../../libs/agent-host/checkouts/snapshots.js';
import { changedLines } from './repository.js';
import { commit, FORGET_ALL, Site } from './site.js';

const site = new Site();

it.each([
  ['shallow', 'git clone -q --depth 1 file://$origin .'],
  ['partial', 'git clone -q --filter=blob:none file://$origin .'],
  [
    'sparse',
    'git clone -q --filter=blob:none --sparse file://$origin .; git sparse-checkout set --sparse-index in',
  ],
  ['treeless', 'git clone -q --filter=tree:0 file://$origin .'],
  ['borrowing', 'git clone -q --shared $origin .'],
  ['linked', 'git -C $origin worktree add -q $PWD'],
  ['detached', 'git clone -q $origin .; git switch -q --detach'],
  ['SHA-256', `git init -q --object-format=sha256; mkdir in; ${commit('in/a', 'two')}`],
])('works from start to removal in a %s repository', async (kind, make) => {
  const origin = site.repository({ 'in/a': 'one\n', 'out/b': 'one\n' });
  origin.commit({ 'in/a': 'two\n' });
  const app = site.repository();
  app.sh(`origin=${origin.path}; git -C $origin config uploadpack.allowFilter true; rm -rf .git; ${make}`);
  const [agent, sharing] = [await site.agent(app), await site.agent(app, 'shared')];
  expect(existsSync(join(agent.folder, 'out'))).toBe(existsSync(join(app.path, 'out')));
  await agent.turn(`${commit('in/a', 'three')}; git log >&2; git gc -q; git fsck`);
  await sharing.turn('echo shared > in/new; seq 400000 > in/huge');
  expect(await sharing.listed()).toEqual(['added in/huge (huge)', 'added in/new']);
  expect(await agent.unsaved()).toEqual([0, 1]);
  app.sh(`git merge -q ${agent.branch}`);
  await agent.remove();
  app.sh(`${FORGET_ALL}; git fsck`);
  expect([kind, changedLines(await agent.patch())]).toEqual([kind, ['+three']]);
});

it('exchanges the files of Git LFS, and keeps none for snapshots', async () => {
  const app = site.repository();
  app.sh(`git lfs install --skip-repo; git lfs track '*.big'; git add .; ${commit('old.big')}`);
  const agent = await site.agent(app);
  expect(await agent.turn(`cat old.big; ${commit('new.big')}; echo x > untracked.big`)).toBe('old.big\n');
  expect(app.sh(`git merge -q ${agent.branch}; cat new.big`)).toBe('new.big\n');
  expect(await agent.listed()).toEqual(['added new.big', 'added untracked.big']);
  expect(app.sh('find .git/lfs/objects -type f | wc -l').trim()).toBe('2');
});

it('keeps the files of Git LFS of another branch that was fetched before the removal', async () => {
  const app = site.repository();
  app.sh(`git lfs install --skip-repo; git lfs track '*.big'; git add .; ${commit('old.big')}`);
  const agent = await site.agent(app);
  await agent.turn(`git switch -qc other; ${commit('new.big')}`);
  expect(agent.notices.pop()).toContain('commits are on other');
  app.sh(`git fetch -q ${agent.folder} other:other`);
  await agent.remove();
  expect(app.sh('git switch -q other; cat new.big')).toBe('new.big\n');
});

it('snapshots a rebase that has stopped at a conflict', async () => {
  const app = site.repository({ a: '' });
  const agent = await site.agent(app);
  await agent.turn(commit('a', 'mine'));
  app.sh(`${commit('a', 'theirs')}; ${commit('b')}`);
  await agent.turn('echo x > c; git add c; ! git rebase -q --autostash main');
  expect(await agent.listed()).toEqual(['modified a']);
  expect(await agent.unsaved()).toEqual([1, 2]);
});

it('makes a lost worktree again from its branch, and gives a repository to files that have lost theirs', async () => {
  const app = site.repository({ a: '' });
  const agent = await site.agent(app);
  await agent.turn(commit('b'));
  app.sh(`rm -rf ${agent.folder}`);
  expect(await agent.unsaved()).toEqual([0, 1]);
  await agent.resume();
  agent.sh('echo more >> b; rm -rf .git');
  await agent.resume();
  expect(agent.sh('git status -s')).toBe(' M b\n');
});

it('carries over a worktree that git made, in the middle of a merge and with a submodule', async () => {
  const library = site.repository({ 'lib.txt': '' });
  const app = site.repository({ a: '' });
  app.sh(`git submodule -q add ${library.path} sub; git commit -qm Sub`);
  const agent = await site.agent(app);
  app.sh(`rm -rf ${agent.folder} .git/decklog; git worktree add -q ${agent.folder} ${agent.branch}
    ${commit('a', 'theirs')}`);
  agent.sh('for n in 1 2; do echo $n > a; git stash -q; done');
  agent.sh(
    `git submodule -q update --init; (cd sub; ${commit('made')}); ${commit('a', 'mine')}; ! git merge main`,
  );
  const state = () =>
    agent.sh('git status; git reflog; git stash list -p; git submodule status; git -C sub log');
  const before = state();
  await agent.resume();
  expect([state(), existsSync(join(app.path, '.git/worktrees', agent.branch.slice(8)))]).toEqual([
    before,
    false,
  ]);
});

it('holds snapshots to their quota, and goes on showing source files', async () => {
  const app = site.repository({ a: '' });
  const agent = await site.agent(app, 'shared');
  for (let turn = 1; turn <= 10; turn++)
    await agent.turn(`echo ${turn} >> a; for n in $(seq 50); do head -c 500000 /dev/urandom > $n.bin; done`);
  expect(parseInt(app.sh('du -sk .git')) * 1024).toBeLessThan(SNAPSHOT_QUOTA_BYTES);
  expect(await agent.listed(10)).toEqual(expect.arrayContaining(['modified 1.bin (not-kept)', 'modified a']));
  expect(changedLines(await agent.patch(10))).toEqual(['+10']);
});

it('undoes a change to a file of Git LFS only where its content is kept', async () => {
  const app = site.repository({ 'a.txt': 'a\n' });
  app.sh(
    `git lfs install --skip-repo; git lfs track '*.big'; git add .; ${commit('old.big')}; ${commit('gone.big')}`,
  );
  const agent = await site.agent(app);
  await agent.turn('echo more >> old.big; rm gone.big');
  expect(await agent.undo()).toEqual(['old.big not-kept']);
  expect(agent.sh('cat old.big gone.big')).toBe('old.big\nmore\ngone.big\n');
});

it('undoes a thousand files, and spares those that are past the quota', async () => {
  const agent = await site.agent(site.repository({ 'a.txt': 'a\n' }));
  await agent.turn('for d in $(seq 20); do mkdir $d; for f in $(seq 50); do echo $d $f > $d/$f; done; done');
  const count = () => agent.sh('git status -s -uall | wc -l').trim();
  expect([await agent.undo(), count(), await agent.undo(), count()]).toEqual([[], '0', [], '1000']);
  const store = `.git/decklog/${agent.ref.conversation}/snapshots`;
  agent.sh(`cd ${agent.workspace.path}; head -c 210000000 /dev/zero > ${store}/filler`);
  await agent.turn('echo unkept > a.txt');
  expect(await agent.undo()).toEqual(['a.txt not-kept']);
});
