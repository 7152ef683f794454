import { changedLines } from './repository.js';
import { commit, FORGET_ALL, SECRET, Site } from './site.js';

const site = new Site();

describe('the whole change', () => {
  it.each(['git rebase -q main', 'git merge -q --no-edit main', 'git merge -q --no-commit main'])(
    'leaves out what came from main by %s, and what was there before the first turn',
    async (takeIn) => {
      const app = site.repository({ 'both.txt': 'a\nb\nc\nd\ne\n' });
      const agent = await site.agent(app);
      agent.sh('echo made > by-setup.txt');
      await agent.turn(`sed -i s/a/mine/ both.txt; git add -u; ${commit('mine.txt')}`);
      app.sh(`sed -i s/e/theirs/ both.txt; git add -u; ${commit('theirs.txt')}`);
      await agent.turn(takeIn);
      expect(changedLines(await agent.patch())).toEqual(['-a', '+mine', '+mine.txt']);
      expect(await agent.listed(2)).toEqual(['modified both.txt', 'added theirs.txt']);
    },
  );

  it.each(['git rebase -q main', 'git merge -q --no-edit main'])(
    'leaves out what a person committed to main in a shared folder, after %s',
    async (takeIn) => {
      const app = site.repository({ a: '' });
      const agent = await site.agent(app, 'shared');
      await agent.turn(`git switch -qc feature; ${commit('mine.txt')}`);
      app.sh(`git switch -q main; ${commit('theirs.txt')}; git switch -q feature`);
      await agent.turn(takeIn);
      expect(await agent.listed()).toEqual(['added mine.txt']);
      await agent.turn(`git switch -q main; ${commit('also-mine.txt')}; git switch -q feature; ${takeIn}`);
      expect(await agent.listed()).toEqual(['added also-mine.txt', 'added mine.txt']);
    },
  );

  it('leaves out what was pulled into a shared folder, and keeps what the agent has pushed', async () => {
    const origin = site.repository({ a: '' });
    const app = site.repository();
    app.sh(`git remote add origin ${origin.path}; git pull -q origin main; git branch -qu origin/main`);
    const agent = await site.agent(app, 'shared');
    await agent.turn(commit('mine.txt'));
    origin.sh(`${commit('theirs.txt')}; git switch -q --detach`);
    await agent.turn('git pull -q --rebase');
    await agent.turn('git push -q');
    expect(await agent.listed()).toEqual(['added mine.txt']);
  });
});

it('calls no file deleted or changed because git looks at it in another way', async () => {
  const app = site.repository({ 'tracked.txt': 'x\n' });
  app.sh('echo password > notes.txt; mkdir out; echo x > out/a; seq 400000 > huge.txt');
  const agent = await site.agent(app, 'shared');
  await agent.turn(`printf 'notes.txt\\nout\\n' > .gitignore; echo more >> notes.txt; git add huge.txt`);
  expect(await agent.listed(1)).toEqual(['added .gitignore']);
  await agent.turn('echo tracked.txt >> .gitignore; git rm -q --cached tracked.txt');
  expect(await agent.listed()).toEqual(['added .gitignore', 'deleted tracked.txt']);
});

it('shows edits to files that git is told to overlook', async () => {
  const app = site.repository({ a: 'a\n', b: 'b\n', c: 'c\n' });
  app.sh('git update-index --skip-worktree a c; git update-index --assume-unchanged b');
  const agent = await site.agent(app, 'shared');
  await agent.turn('echo 1 >> a; echo 2 >> b; rm c');
  expect(await agent.listed()).toEqual(['modified a', 'modified b', 'deleted c']);
  expect(app.git('ls-files', '-v')).toBe('S a\nh b\nS c\n');
});

it("vouches for the files of a worktree's index only when none has changed", async () => {
  const agent = await site.agent(site.repository({ a: 'one\n' }));
  const isStamped = () => agent.sh('find .git/index -mtime -1') !== '';
  agent.sh('touch -t 200001010000 .git/index');
  await agent.turn(':');
  expect(isStamped()).toBe(true);
  await agent.turn('echo two > a; touch -t 200001010000 .git/index');
  expect([isStamped(), await agent.listed()]).toEqual([false, ['modified a']]);
});

it('shows the files of a repository inside the folder, and edits in a submodule', async () => {
  const library = site.repository({ 'lib.txt': 'one\n', 'other.txt': '' });
  const app = site.repository({ a: '' });
  app.sh(`git submodule -q add ${library.path} sub; git commit -qm Sub`);
  const agent = await site.agent(app);
  await agent.turn('git submodule -q update --init');
  await agent.turn('echo two >> sub/lib.txt; git init -q new; echo x > new/x.txt');
  await agent.turn('git -C sub commit -qam Two; rm -rf new');
  expect(await agent.listed(1)).toEqual([]);
  expect(await agent.listed(3)).toEqual(['deleted new/x.txt']);
  expect(await agent.patch()).toContain('+Subproject commit');
  app.sh(`rm -rf ${agent.folder}`);
  expect(await agent.listed(2)).toEqual(['added new/x.txt', 'modified sub/lib.txt']);
  expect(changedLines(await agent.patch(2))).toEqual(['+x', '+two']);
});

it('gives a patch that fails, and says why, where a binary file holds a secret', async () => {
  const app = site.repository({ a: '' });
  const agent = await site.agent(app);
  await agent.turn(`printf '\\0${SECRET}' > key.bin; echo x > a`);
  const patch = await agent.patch();
  expect(patch).not.toContain('GIT binary patch');
  expect(() => app.checkPatch(patch)).toThrow(/incomplete.*"key.bin" was added/);
});

it('keeps snapshots out of pushes, and safe from rewritten history', async () => {
  const app = site.repository({ a: 'old\n' });
  const agent = await site.agent(app, 'shared');
  await agent.turn('echo new > a; echo password > untracked');
  app.sh(`git commit -qa --amend -m Other; rm untracked; ${FORGET_ALL}; git fsck`);
  expect(app.git('for-each-ref', '--format=%(refname)')).toBe('refs/heads/main\n');
  expect(changedLines(await agent.patch())).toEqual(['-old', '+new', '+password']);
  await agent.turn('echo newer > a');
  expect(changedLines(await agent.patch())).toEqual(['-old', '+newer']);
});

it("sees files as the account's git does, whichever file of settings says so", async () => {
  const app = site.repository({ a: '' });
  app.sh(`mkdir -p ~/.config/git; echo .env.local > ~/.config/git/ignore
    echo '*.up filter=upper' > ~/attributes; printf '#!/bin/sh\\ntr a-z A-Z' > ~/upper; chmod +x ~/upper
    git config --global "includeIf.gitdir:$PWD/.path" '~/work'
    git config -f ~/work core.attributesFile '~/attributes'; git config -f ~/work filter.upper.clean '~/upper'
    git config core.autocrlf input; echo '*.mine' >> .git/info/exclude`);
  const edit = `echo pw > .env.local; echo pw > x.mine; echo loud > a.up; printf 'line\\r\\n' > b.txt`;
  for (const isolation of ['worktree', 'shared']) {
    const agent = await site.agent(app, isolation);
    await agent.turn(edit);
    expect(changedLines(await agent.patch())).toEqual(['+LOUD', '+line']);
  }
  app.sh(`echo '*.own' > ~/own-list; git config core.excludesFile '~/own-list'`);
  const agent = await site.agent(app, 'shared');
  await agent.turn('echo pw > a.own');
  expect(await agent.listed()).toEqual([]);
});

it('marks protected names, also after a rename and among more files than a diff lists', async () => {
  const app = site.repository({ '.envrc': 'export A=1\n' });
  const agent = await site.agent(app);
  await agent.turn('mkdir -p z/.github many; echo on > z/.github/ci.yml; mv .envrc env; echo x > github');
  const marked = async () =>
    (await agent.changes()).files.filter((file) => file.protected).map(({ path }) => path);
  expect(await marked()).toEqual(['env', 'z/.github/ci.yml']);
  expect(await agent.patch()).toMatch(/^# "env" is protected: .*\n# "z\/.github\/ci.yml" is protected/);
  app.checkPatch(await agent.patch());
  await agent.turn('cd many; seq 2000 | xargs touch');
  expect(await marked()).toEqual(['env', 'z/.github/ci.yml']);
  expect(await agent.changes()).toMatchObject({ unlistedFiles: 3 });
  expect((await agent.changes()).files.at(-1).patch).toContain('+on');
});
