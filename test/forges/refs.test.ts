import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { prepare } from '../../libs/agent-host/landing/commits.js';
import { gather } from '../../libs/agent-host/landing/gather.js';
import { Pusher } from '../../libs/agent-host/landing/push.js';
import { SecretMask } from '../../libs/agent-host/observations/secret-mask.js';
import { Clones } from '../../libs/agent-host/remotes/clones.js';
import { Remotes } from '../../libs/agent-host/remotes/remotes.js';
import { GitRef } from '../../libs/contracts/index.js';
import { isValid, requireValid } from '../../libs/contracts/validation.js';
import { until } from '../support/until.js';
import { worktreeOf } from '../worktrees/repository.js';
import { commit, Site } from '../worktrees/site.js';

const site = new Site();
const dataDir = join(site.root, 'data');
let remotes, clones;

function startHost() {
  const env = { PATH: process.env.PATH, HOME: site.home };
  remotes = new Remotes({ dataDir, env, mask: new SecretMask([]) }, site.checkouts);
  clones = new Clones({ log: { warn: () => undefined } }, site.checkouts, remotes);
}
beforeEach(startHost);
afterEach(() => remotes.close());

function workspaceOf(settings) {
  const id = randomUUID();
  const workspace = { id, path: join(`${dataDir}-worktrees`, 'clones', id), users: null, ...settings };
  site.workspaces.push(workspace);
  return workspace;
}

/** A remote, and a folder that was cloned from it. */
function cloned(flags = '') {
  const [origin, folder] = [site.repository({ 'a.txt': 'a\n' }), site.repository()];
  origin.sh('git config uploadpack.allowFilter true; seq 1000 > long.txt; git add .; git commit -qm long');
  folder.sh(`rm -rf .git; git clone -q ${flags} file://${origin.path} .`);
  const tip = (name) => origin.git('rev-parse', `${name}^{commit}`).trim();
  return { origin, folder, tip, workspace: workspaceOf({ path: folder.path }) };
}

const find = (workspace, ref, from) =>
  gather(workspace, { ref, from }, { checkouts: site.checkouts, remotes });

async function open(workspace, ref, from) {
  const place = { conversation: randomUUID(), workspace: workspace.id, worktree: true };
  await site.checkouts.ensureWorktree(place, new AbortController().signal, await find(workspace, ref, from));
  const sh = (command) => site.repository().sh(command, worktreeOf(dataDir, place.conversation));
  return { id: place.conversation, sh };
}

it('takes no ref that git could read as an option, a range or a refspec', () => {
  const refs = [
    '--upload-pack=x',
    '-b',
    '+a',
    'a:b',
    'a..b',
    'a b',
    'a\nb',
    'a~1',
    'a^',
    '@{1}',
    'a*',
    '',
    '#12',
    'fix/é',
    'v1.0',
  ];
  expect(refs.filter((ref) => isValid(GitRef, ref))).toEqual(['#12', 'fix/é', 'v1.0']);
  expect(() => requireValid(GitRef, 'a b', 'ref')).toThrow('must be the name of a branch or a tag');
});

it('fetches each kind of ref into a folder, and names the branch that it lands on', async () => {
  const { origin, folder, tip, workspace } = cloned();
  origin.sh(`
    git checkout -qb fix/é; ${commit('fix')}; git update-ref refs/pull/1/head HEAD
    git checkout -q --detach main; ${commit('tagged')}; git tag -am v1 v1
    ${commit('forked')}; git update-ref refs/pull/2/head HEAD
    ${commit('merged')}; git update-ref refs/pull/2/merge HEAD
    git checkout -q main; ${commit('later')}`);
  const before = folder.git('rev-parse', 'main');
  // It is stale, and stands in the way of `origin/fix/é`.
  folder.git('update-ref', 'refs/remotes/origin/fix', 'main');
  for (const [ref, name, branch] of [
    ['origin/fix/é', 'fix/é', 'fix/é'],
    ['main', 'main', 'main'],
    ['v1', 'v1', 'main'],
    ['#1', 'fix/é', 'fix/é'],
    ['pull/2', 'refs/pull/2/head', 'main'],
    [tip('refs/pull/2/merge'), 'refs/pull/2/merge', 'main'],
  ])
    expect([ref, await find(workspace, ref)]).toEqual([
      ref,
      { commit: tip(name), target: `refs/heads/${branch}` },
    ]);
  expect([folder.git('rev-parse', 'main'), folder.git('status', '-s')]).toEqual([before, '']);

  folder.sh(commit('unpushed'));
  expect((await find(workspace, 'origin/main')).commit).toBe(tip('main'));
  expect((await find(workspace, 'main')).commit).toBe(folder.git('rev-parse', 'main').trim());
});

it('refuses an unknown ref and leaves nothing behind', async () => {
  const { folder, workspace } = cloned();
  const before = folder.sh('find .git -type f | sort');
  await expect(find(workspace, 'mian')).rejects.toThrow('has no branch, tag or commit "mian"');
  await expect(find(workspace, '#9')).rejects.toThrow('has no pull request #9');
  expect(folder.sh('find .git -type f | sort')).toBe(before);
  expect(readdirSync(join(dataDir, 'remotes'))).toEqual([]);
});

it('refuses a branch that it cannot fetch, unless it is named as local, and runs no program of the repository', async () => {
  const { folder, workspace } = cloned();
  const ran = join(site.root, 'ran');
  folder.sh(`git config remote.origin.uploadpack 'touch ${ran}; git-upload-pack'`);
  await find(workspace, 'main');
  folder.sh(`git config protocol.ext.allow always; git config remote.origin.url 'ext::touch ${ran}'`);
  await expect(find(workspace, 'main')).rejects.toThrow('Git could not fetch');
  expect((await find(workspace, 'refs/heads/main')).target).toBe('refs/heads/main');
  expect(existsSync(ran)).toBe(false);
});

it.each(['--depth=1', '--filter=blob:none'])(
  'starts from a new commit in a clone made with %s',
  async (flags) => {
    const { origin, workspace } = cloned(flags);
    origin.sh(`git checkout -qb more; ${commit('long.txt', 'more')}`);
    expect((await open(workspace, 'more')).sh('tail -1 long.txt; git status -s')).toBe('more\n');
  },
);

it("starts from several conversations' work, which they then share, and names a conflict", async () => {
  const workspace = workspaceOf({ path: site.repository({ 'a.txt': 'a\n' }).path });
  const [one, two] = [await open(workspace), await open(workspace)];
  one.sh('echo one > one.txt');
  two.sh(`${commit('two.txt')}; echo more >> a.txt`);
  const both = await open(workspace, undefined, [one.id, two.id]);
  expect(both.sh('cat a.txt one.txt two.txt; git status -s')).toBe('a\nmore\none\ntwo.txt\n');
  both.sh(
    `git merge-base --is-ancestor decklog/${one.id.slice(0, 8)} HEAD; git cat-file -e decklog/${one.id.slice(0, 8)}:one.txt`,
  );

  one.sh('echo other >> a.txt');
  await expect(find(workspace, undefined, [one.id, two.id])).rejects.toThrow('conflicts in a.txt');
  await expect(find(workspace, undefined, [randomUUID()])).rejects.toThrow('is not in a worktree');
});

describe('a URL', () => {
  const problemOf = (workspace) =>
    clones.require(workspace).then(
      () => null,
      (error) => error.message,
    );

  it('says why it cannot be cloned, is cloned once it can be, and then follows the remote', async () => {
    const origin = site.repository();
    const workspace = workspaceOf({ remote: { url: `file://${origin.path}` } });
    const cloning = clones.keep(workspace);
    await until(
      async () => (await problemOf(workspace)) === 'It could not be cloned. It has no default branch.',
    );
    origin.sh(`${commit('a.txt')}; git branch fix`);
    await cloning;
    expect(await problemOf(workspace)).toBeNull();

    origin.sh(`git branch -qD fix; git branch fix/login; git commit -q --amend -m rewritten`);
    expect((await open(workspace)).sh('git log -1 --format=%s; git branch --list "fix*"')).toBe(
      'rewritten\n  fix/login\n',
    );
    await expect(find(workspace, 'fix')).rejects.toThrow('has no branch');
  });

  it('keeps its password out of arguments and files, and is mended after a clone that was cut short', async () => {
    const silent = createServer().listen(0, '127.0.0.1');
    await once(silent, 'listening');
    const login = { user: 'me', password: randomUUID() };
    const basic = btoa(`me:${login.password}`);
    const workspace = workspaceOf({
      remote: { url: `http://127.0.0.1:${silent.address().port}/a.git`, login },
    });
    const cloning = clones.keep(workspace);
    const [request] = await once(silent, 'request');
    expect(request.headers.authorization).toBe(`Basic ${basic}`);
    expect(await problemOf(workspace)).toBe('It is being cloned.');
    const visible = descendantsOf(process.pid).map((pid) => readFileSync(`/proc/${pid}/cmdline`, 'utf8'));
    expect(visible.join()).toContain('ls-remote');
    const files = site.repository().sh(`find ${dataDir}/remotes ${workspace.path} -type f -exec cat {} +`);
    expect(visible.join() + files).not.toMatch(new RegExp(`${login.password}|${basic}`));

    remotes.close();
    await Promise.all([cloning, once(silent.close(), 'close')]);
    startHost();
    expect(await problemOf(workspace)).toBe('It is being cloned.');
    workspace.remote = { url: `file://${site.repository({ 'a.txt': 'a\n' }).path}` };
    await clones.keep(workspace);
    expect((await open(workspace)).sh('cat a.txt')).toBe('a\n');
  });

  it("loses an erased conversation's commits, and keeps those of another's landing", async () => {
    const workspace = workspaceOf({ remote: { url: `file://${site.repository({ 'a.txt': 'a\n' }).path}` } });
    await clones.keep(workspace);
    const places = [];
    for (const word of ['erased', 'kept']) {
      const { id, sh } = await open(workspace);
      sh(
        `for n in $(seq 120); do echo ${word}-file $n > $n; done; ${commit(word)}; git add .; echo ${word}-loose > b`,
      );
      const place = { conversation: id, workspace: workspace.id, worktree: true };
      const text = `${word}-message\n\nDecklog-Conversation: ${id} hash\n`;
      const order = { author: { name: 'A', email: 'a@example.com' }, at: '2030-01-01T00:00:00Z', text };
      await site.checkouts.inWorktree(place, (worktree) => prepare(worktree, order as never));
      places.push(place);
    }
    await site.checkouts.erase(places[0]);
    await clones.prune(workspace, places[0].conversation);
    const objects = site
      .repository()
      .sh('git fsck 2>&1; git cat-file --batch-all-objects --batch', workspace.path);
    expect(objects).not.toContain('erased');
    for (const kept of ['kept-file 120', 'kept-loose', 'kept-message']) expect(objects).toContain(kept);
  });

  it('pushes only onto the commit that was checked, and knows a push that has arrived', async () => {
    const origin = site.repository({ 'a.txt': 'a\n' });
    origin.sh(`${commit('b.txt')}; git checkout -qb work; ${commit('c.txt')}`);
    const workspace = workspaceOf({ remote: { url: `file://${origin.path}` } });
    await clones.keep(workspace);
    const tip = (name) => origin.git('rev-parse', name).trim();
    const order = { base: 'main', onto: tip('main'), commit: tip('work') };
    const push = async () => (await new Pusher(site.checkouts, remotes).pushBase(workspace, order)).outcome;
    const commitOn = (name) => origin.sh(`git commit-tree -p ${name} -m theirs HEAD^{tree}`).trim();
    for (const [theirs, outcome] of [
      [commitOn('main'), 'outrun'],
      [tip('main^'), 'outrun'],
      [commitOn('work'), 'moved'],
    ]) {
      origin.git('branch', '-f', 'main', theirs);
      expect([await push(), tip('main')]).toEqual([outcome, theirs]);
    }
  });

  it('fails for a remote that is down, unless a push may have reached it', async () => {
    const origin = site.repository({ 'a.txt': 'a\n' });
    origin.sh(`git checkout -qb work; ${commit('c.txt')}`);
    const workspace = workspaceOf({ remote: { url: `file://${origin.path}` } });
    await clones.keep(workspace);
    const [onto, work] = origin.git('rev-parse', 'main', 'work').split('\n');
    const order = { conversation: (await open(workspace, 'main')).id, base: 'main', onto, commit: work };
    const push = () => new Pusher(site.checkouts, remotes).pushBase(workspace, order);
    for (const code of ['refused', 'unavailable']) {
      origin.sh('mv .git away');
      await expect(push()).rejects.toMatchObject({ code });
      origin.sh('mv away .git');
      expect(await push()).toEqual({ outcome: 'moved' });
    }
  });

  it('follows no redirect with its login', async () => {
    const paths = [];
    const moved = createServer((request, response) => {
      paths.push(request.url);
      response.writeHead(302, { location: request.url.replace('a.git', 'b.git') }).end();
    }).listen(0, '127.0.0.1');
    await once(moved, 'listening');
    const remote = {
      url: `http://127.0.0.1:${moved.address().port}/a.git`,
      login: { user: 'me', password: 'secret' },
    };
    await expect(find({ ...cloned().workspace, remote })).rejects.toThrow('302');
    moved.close();
    expect(paths).toEqual([expect.stringContaining('/a.git/')]);
  });
});

function descendantsOf(pid) {
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ').filter(Boolean);
  return children.flatMap((child) => [child, ...descendantsOf(child)]);
}
