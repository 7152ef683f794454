import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { commit, Site, type Agent } from '../worktrees/site.js';

const site = new Site();
const FILES = { 'a.txt': 'one\ntwo\nthree\nfour\nfive\n', 'b.txt': 'b\n', '.gitignore': '*.log\n' };
const TEXT = 'The work\n\nDecklog-Conversation: id hash\n';

function prepare({ ref: { conversation, workspace } }: Agent, squash = false) {
  const author = { name: 'Zoë', email: 'zoe@example.com' };
  const order = { author, at: '2030-01-01T00:00:00Z', text: TEXT, squash, pullRequest: false, work: null };
  return site.lander.prepare({ conversation, workspace, ...order });
}

async function deliver({ ref }: Agent, prepared): Promise<string> {
  return (await site.lander.deliver({ ...ref, ...prepared, pullRequest: false })).outcome;
}

async function working(command: string, files = FILES) {
  const repository = site.repository(files);
  const agent = await site.agent(repository);
  agent.sh(command);
  return { repository, agent };
}

it("keeps the agent's commits under a merge by the person, or squashes them, and repeats nothing", async () => {
  const { repository, agent } = await working(`${commit('c.txt')}; sed -i s/one/1/ a.txt; echo x > x.log`);
  repository.sh('sed -i s/five/5/ a.txt; git commit -qam Five');
  const before = agent.sh('git status --short; git rev-parse HEAD');
  const [kept, squashed] = [await prepare(agent), await prepare(agent, true)];
  expect(agent.sh('git status --short; git rev-parse HEAD')).toBe(before);
  expect(squashed.object.match(/^parent/gm)).toHaveLength(1);

  expect(await deliver(agent, kept)).toBe('moved');
  repository.commit({ 'later.txt': 'later\n' });
  expect([await deliver(agent, kept), await deliver(agent, squashed)]).toEqual(['moved', 'outrun']);
  expect(repository.git('log', '--format=%an %s %(trailers:only,separator=)', 'main~', '--topo-order')).toBe(
    'Zoë The work Decklog-Conversation: id hash\n'.repeat(2) + 'Owner c.txt \nOwner Five \nOwner Work \n',
  );
  expect(repository.sh('git status --short --ignored; cat a.txt')).toBe('1\ntwo\nthree\nfour\n5\n');
  expect((await prepare(agent)).outcome).toBe('nothing');
});

it("moves nothing over a checkout's uncommitted work, and spares what does not overlap", async () => {
  const { repository, agent } = await working(
    'echo 1 > a.txt; echo new > new.txt; echo l > l.log; git add -f l.log',
  );
  const prepared = await prepare(agent);
  const state = () =>
    repository.sh('git rev-parse main; git status --short --ignored; git diff HEAD; cat *.* || :');
  repository.sh('git config merge.autoStash true; git config branch.main.mergeOptions --squash');
  for (const [mine, named] of [
    ['echo mine > a.txt', 'uncommitted work in a.txt'],
    ['echo mine > a.txt; git add a.txt', 'uncommitted work in a.txt'],
    ['rm a.txt', 'lacks a.txt'],
    ['echo mine > new.txt', 'uncommitted work in new.txt'],
    ['echo mine > l.log', 'uncommitted work in l.log'],
    ['git rev-parse HEAD > .git/MERGE_HEAD', 'has a merge'],
    ['GIT_SEQUENCE_EDITOR="sed -i s/pick/edit/" git rebase -qi --root', 'is being rebased'],
  ]) {
    repository.sh(mine);
    const before = state();
    await expect(deliver(agent, prepared)).rejects.toThrow(named);
    expect(state()).toBe(before);
    repository.sh('git rebase --abort || :; git reset -q --hard; git clean -qfx');
  }
  repository.sh('echo staged > b.txt; git add b.txt; echo unstaged >> b.txt; echo u > u.txt; echo i > i.log');
  expect(await deliver(agent, prepared)).toBe('moved');
  expect(repository.sh('git status --short --ignored; git show :b.txt; cat a.txt b.txt')).toBe(
    'MM b.txt\n?? u.txt\n!! i.log\nstaged\n1\nstaged\nunstaged\n',
  );
});

it('brings a linked checkout up to date, also one that a crash left with only its files moved', async () => {
  const { repository, agent } = await working('echo new > new.txt');
  const linked = `${repository.path}-linked`;
  repository.sh(`git switch -qc other; git worktree add -q ${linked} main`);
  const prepared = await prepare(agent);
  repository.sh(`git read-tree -m -u HEAD ${prepared.commit}`, linked);
  expect(await deliver(agent, prepared)).toBe('moved');
  expect(repository.sh('git status --short; git rev-parse HEAD', linked)).toBe(`${prepared.commit}\n`);
  expect(existsSync(join(repository.path, 'new.txt'))).toBe(false);

  agent.sh('echo more > more.txt');
  const next = await prepare(agent);
  repository.sh(`rm -r ${linked}`);
  await expect(deliver(agent, next)).rejects.toThrow('out of reach');
  repository.git('worktree', 'prune');
  expect(await deliver(agent, next)).toBe('moved');
  expect(repository.git('show', 'main:more.txt')).toBe('more\n');
});

it('runs no hook or signing program, and lands files of Git LFS', async () => {
  const repository = site.repository(FILES);
  const ran = join(repository.path, '.git/ran');
  repository.sh(`git lfs install --local; git lfs track '*.bin'; git add .; git commit -qm LFS`);
  const agent = await site.agent(repository);
  const plant = `mkdir -p .git/hooks; printf '#!/bin/sh\\ntouch ${ran}; exit 1\\n' > .git/program; chmod +x .git/program
    for hook in pre-commit post-merge reference-transaction post-index-change; do cp .git/program .git/hooks/$hook; done
    git config commit.gpgSign true; git config gpg.program $PWD/.git/program`;
  agent.sh(`echo large > large.bin; ${plant}`);
  repository.sh(plant);
  expect(await deliver(agent, await prepare(agent))).toBe('moved');
  expect(existsSync(ran)).toBe(false);
  expect(repository.git('cat-file', 'blob', 'main:large.bin')).toContain('git-lfs');
  expect(readFileSync(join(repository.path, 'large.bin'), 'utf8')).toBe('large\n');
});

it('refuses what would not land whole', async () => {
  const { repository, agent } = await working(`git init -q inner; cd inner; ${commit('x')}`);
  await expect(prepare(agent)).rejects.toThrow('inner is a repository of its own');
  repository.commit({ 'b.txt': 'theirs\n' });
  await agent.turn(`rm -rf inner; ${commit('b.txt')}; git merge main || :`);
  await expect(prepare(agent)).rejects.toThrow('unfinished');
  agent.sh('echo both > b.txt; git add b.txt');
  expect(await deliver(agent, await prepare(agent))).toBe('moved');
  expect(repository.git('show', 'main:b.txt')).toBe('both\n');
});

it('keeps a worktree that holds more than has landed', async () => {
  const { repository, agent } = await working(`${commit('c.txt')}; echo d > d.txt`);
  const prepared = await prepare(agent, true);
  await deliver(agent, prepared);
  const drop = () => site.lander.drop({ ...agent.ref, work: prepared.work }, () => false);
  agent.sh('echo late > late.txt');
  await expect(drop()).rejects.toThrow('changed again');
  agent.sh('git stash -qu -- late.txt');
  await expect(drop()).rejects.toThrow('unmerged commit');
  agent.sh('git stash clear');
  await drop();
  await drop();
  expect([existsSync(agent.folder), repository.git('branch')]).toEqual([false, '* main\n']);
});
