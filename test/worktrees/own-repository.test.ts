import { existsSync } from 'node:fs';
import { commit, FORGET_ALL, Site } from './site.js';

const site = new Site();
const start = async () => {
  const app = site.repository({ 'a.txt': 'one\n' });
  return { app, agent: await site.agent(app) };
};

it("borrows the workspace's objects, and survives its gc, its prune and its move", async () => {
  const app = site.repository({ 'a.txt': 'one\n' });
  app.sh(
    `git switch -qc side; ${commit('side.txt')}; git switch -q main; echo loose | git hash-object -w --stdin`,
  );
  const agent = await site.agent(app);
  expect(agent.sh('git count-objects')).toMatch(/^0 objects/);
  await agent.turn('git branch keep side; echo loose > staged.txt; git add staged.txt; git gc -q');
  app.sh(`mv ${agent.folder} ${agent.folder}.away; git worktree prune; git branch -qD side; ${FORGET_ALL}
    mv ${agent.folder}.away ${agent.folder}`);
  expect(await agent.turn('git fsck >&2; git show keep:side.txt :staged.txt')).toBe('side.txt\nloose\n');
  app.sh(`mv ${app.path} ${(agent.workspace.path = `${app.path}.moved`)}`);
  await agent.resume();
  await agent.turn('git fsck');
  expect(await agent.listed()).toEqual(['added staged.txt']);
});

it("exchanges branches, and overwrites nobody's commits", async () => {
  const { app, agent } = await start();
  const subjects = (where, name) => where.sh(`git log --format=%s ${name} --`).trim().split('\n').join();
  await agent.turn(
    `git switch -q main; ${commit('stray')}; git switch -q -; git branch fix; ${commit('first')}`,
  );
  expect([subjects(app, 'main'), subjects(app, agent.branch)]).toEqual(['Work', 'first,Work']);

  app.sh(
    `${commit('news')}; git tag v1; git branch fix/it; git switch -q ${agent.branch}; ${commit('review')}`,
  );
  await agent.turn(commit('second'));
  expect(['main', 'workspace/main', 'v1'].map((name) => subjects(agent, name))).toEqual([
    'stray,Work',
    'news,Work',
    'news,Work',
  ]);
  expect([subjects(app, 'HEAD'), app.git('status', '-s')]).toEqual(['review,first,Work', '']);
  expect(subjects(app, `agent/${agent.branch}`)).toBe('second,review,first,Work');
  expect(agent.notices.pop()).toContain(`commits are on agent/${agent.branch}`);

  app.sh('git switch -q main');
  await agent.turn('true');
  await agent.turn('git commit -q --amend -m amended');
  expect([subjects(app, agent.branch), app.git('branch', '-r')]).toEqual(['amended,review,first,Work', '']);
});

it('says when the agent has committed on another branch, until the workspace has that work', async () => {
  const { agent } = await start();
  await agent.turn('git switch -qc fix');
  await agent.turn(commit('b'));
  await agent.turn(`git branch -f ${agent.branch}`);
  expect(agent.notices.splice(0)).toEqual([expect.stringContaining('on fix, which only its worktree has')]);
});

it('has the remotes of the workspace, and none of its credentials, hooks or signing', async () => {
  const app = site.repository({ a: '' });
  app.sh(`git remote add origin https://me:token@forge.example/app; git config http.extraHeader token
    git config credential.helper token; git config core.hooksPath token; git config commit.gpgSign true`);
  const settings = (await site.agent(app)).sh('git config --list');
  expect(settings).toContain('remote.origin.url=https://forge.example/app');
  expect(settings).not.toMatch(/token|gpg/);
});

describe('removal', () => {
  it.each([
    ['an overlooked edit', 'git update-index --skip-worktree a.txt; echo 2 >> a.txt', [1, 0]],
    ['an edit that is only staged', 'echo 2 >> a.txt; git add .; echo one > a.txt', [1, 0]],
    ['a commit left on a detached HEAD', `git switch -q --detach; ${commit('b')}; git switch -q -`, [0, 1]],
    ['a commit on another branch', `git switch -qc other; ${commit('b')}; git switch -q -`, [0, 1]],
    ['stashes', 'for n in 1 2; do echo $n >> a.txt; git stash -q; done', [0, 2]],
    ['an edit in a worktree of its own', 'git worktree add -q ../second; echo 2 > ../second/b', [1, 0]],
  ])('is refused for %s', async (_, command, unsaved) => {
    const { agent } = await start();
    agent.sh(command);
    expect(await agent.unsaved()).toEqual(unsaved);
    await expect(agent.remove()).rejects.toThrow('The worktree is kept');
  });

  it('is refused while the workspace only looks at the commits, on a detached HEAD', async () => {
    const { app, agent } = await start();
    await agent.turn(commit('b'));
    app.sh(`git switch -q --detach ${agent.branch}`);
    await expect(agent.remove()).rejects.toThrow('1 unmerged commit');
  });

  it('spares the commits beside the branch once the folder is lost, and a resume has them again', async () => {
    const { app, agent } = await start();
    app.sh(`git switch -q ${agent.branch}`);
    await agent.turn(commit('b'));
    expect(agent.notices.pop()).toContain(`commits are on agent/${agent.branch}`);
    app.sh(`git switch -q main; rm -rf ${agent.folder}`);
    await expect(agent.remove()).rejects.toThrow('1 unmerged commit');
    await agent.resume();
    await agent.turn(commit('c'));
    expect(app.git('log', '--format=%s', agent.branch)).toBe('c\nb\nWork\n');
  });

  it('leaves only the diffs, once amended work is squashed in', async () => {
    const { app, agent } = await start();
    await agent.turn(`${commit('b')}; ${commit('c')} --amend; mkdir -p .git/x/y; chmod a-w .git/x`);
    app.sh(`git merge -q --squash ${agent.branch}; git commit -qm Squashed; git switch -qc elsewhere HEAD~`);
    await agent.remove();
    expect(app.sh(`ls .git/decklog/*`)).toBe('snapshots\n');
    expect([existsSync(agent.folder), await agent.listed()]).toEqual([false, ['added b', 'added c']]);
  });

  it('spares commits in a submodule until they are pushed', async () => {
    const library = site.repository({ 'lib.txt': '' });
    const app = site.repository({ a: '' });
    app.sh(`git submodule -q add ${library.path} sub; git commit -qm Sub`);
    const agent = await site.agent(app);
    agent.sh('echo stray > sub/stray.txt');
    expect(await agent.unsaved()).toEqual([1, 0]);
    agent.sh('rm sub/stray.txt; git submodule -q update --init');
    expect(await agent.unsaved()).toEqual([0, 0]);
    agent.sh('echo edit > sub/lib.txt');
    expect(await agent.unsaved()).toEqual([1, 0]);
    const made = agent.sh('cd sub; git commit -qam Edit; git rev-parse HEAD').trim();
    agent.sh('git submodule -q update; git submodule -q deinit sub');
    expect(await agent.unsaved()).toEqual([0, 1]);
    agent.sh(`git submodule -q update --init; git -C sub push -q origin ${made}:refs/heads/edit`);
    await agent.remove();
    expect(existsSync(agent.folder)).toBe(false);
  });
});
