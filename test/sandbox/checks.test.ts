import { randomUUID } from 'node:crypto';
import { chmodSync, readdirSync, symlinkSync, utimesSync } from 'node:fs';
import { basename, join } from 'node:path';
import { secretsIn } from '../../libs/agent-host/sandbox/file-rules.js';
import { HostUnderTest, seat } from '../host/host-under-test.js';
import { until } from '../support/until.js';
import { commitAll, isRoot, put, Service, viaProxy } from './machine.js';

const [listed, unlisted] = [new Service(), new Service()];
let site: HostUnderTest;
beforeEach(() => void (site = new HostUnderTest('http://127.0.0.1:1')));
afterEach(() => site.dispose());

/** The account's home folder is `site.root`. */
const open = (workspace = {}, more = {}, env = {}) =>
  site.open([seat('claude-code')], env, {
    workspaces: [{ id: 'main', path: site.workspace, users: null, ...workspace }],
    ...more,
  });
const check = (command, more = {}) =>
  site.host.runCheck({ id: randomUUID(), workspace: 'main', command, timeoutSeconds: 60, ...more });

it('refuses a check the hosts that its workspace does not list, and says why', async () => {
  await open({ sandbox: { hosts: [listed.host] } });
  const { output } = await check(
    `${viaProxy(listed.host)}; ${viaProxy(unlisted.host)}; ${viaProxy(unlisted.host)}`,
  );
  expect(output).toMatch(new RegExp(`^served[^]*The sandbox refused a connection to ${unlisted.host}`));
  expect(site.logged.filter(({ host }) => host)).toMatchObject([{ isAdmitted: true }, { isAdmitted: false }]);
});

it("opens the network to a set-up command, but not this machine's own ports", async () => {
  // It stands for the rest of the network.
  const env = { HTTP_PROXY: `http://${listed.host}` };
  put(site.workspace, { a: '' });
  commitAll(site.workspace);
  const fetchAll = ['registry.test', unlisted.host, `localhost:${unlisted.port}`]
    .map((host) => viaProxy(host))
    .join('; ');
  await open({ setup: { command: `(${fetchAll}) > ~/.cache/fetched`, timeoutSeconds: 60 } }, {}, env);
  await site.ready('claude-code', { workspace: 'main', worktree: true });
  const { output } = await check(`cat ~/.cache/fetched; ${viaProxy('registry.test')}`, {
    worktree: 'conversation',
  });
  expect(output).toMatch(/^served(.*blocked.*\n){3}\s*The sandbox refused a connection to registry.test:80/);
  expect(unlisted.requests).toEqual([]);
});

it('keeps package caches for each conversation, until they go unused', async () => {
  await open();
  await check('touch ~/.npm/kept', { conversation: 'one' });
  const has = async (conversation) => (await check('test -e ~/.npm/kept', { conversation })).exit === 0;
  expect([await has('one'), await has('two')]).toEqual([true, false]);
  const caches = join(site.data, 'host/caches');
  utimesSync(join(caches, 'one'), 0, 0);
  await open();
  await until(() => readdirSync(caches).join() === 'two');
});

it("gives a workspace that is the home folder without the account's settings, or Decklog's", async () => {
  put(site.root, { '.ssh/key': 'made-up-secret', 'workspace/decklog.yaml': 'settings', 'notes/a': 'note' });
  await open({ path: site.root }, { file: join(site.workspace, 'decklog.yaml') });
  const { output } = await check(
    'cat notes/a .ssh/key data/host/host-id 2>&-; for f in notes/b .profile workspace/decklog.yaml; do touch $f 2>&- && echo " $f"; done; true',
  );
  expect(output).toBe('note notes/b\n');
});

it('does not follow a link that an agent has put in place of a folder on the PATH, or of a lent one', async () => {
  put(site.root, { '.ssh/key': 'made-up-secret' });
  const planted = ['tools', 'read', 'write'].map((name) => join(site.workspace, name));
  for (const link of planted) symlinkSync(join(site.root, '.ssh'), link);
  await open(
    { sandbox: { read: [planted[1]], write: [planted[2]] } },
    {},
    { PATH: `${planted[0]}:/usr/bin:/bin` },
  );
  expect(await check(`cat */key ${site.root}/.ssh/key`)).toMatchObject({
    exit: 1,
    output: expect.not.stringContaining('secret'),
  });
});

it("runs no git outside the sandbox that an agent has put on the host's PATH", async () => {
  put(site.workspace, { '.venv/bin/git': `#!/bin/sh\ntouch ${site.root}/escaped` });
  await open({}, {}, { PATH: `${site.workspace}/.venv/bin:/usr/bin:/bin` });
  await check('true');
  expect(readdirSync(site.root)).not.toContain('escaped');
});

it('gives a folder by the name of a link to it', async () => {
  put(site.root, { 'real/a': 'lent' });
  symlinkSync('real', join(site.root, 'named'));
  await open({ sandbox: { read: [join(site.root, 'named')] } });
  expect(await check(`cat ${site.root}/named/a`)).toEqual({ exit: 0, output: 'lent' });
});

it('works in a workspace, and in a worktree, whose path has a link in it', async () => {
  put(site.workspace, { a: 'here' });
  commitAll(site.workspace);
  const link = join(site.root, 'link');
  symlinkSync('.', link);
  const path = join(link, basename(site.workspace));
  await open({ path }, { worktrees: join(link, 'trees') });
  expect(await check(`cat a ${path}/a`)).toEqual({ exit: 0, output: 'herehere' });
  await site.ready('claude-code', { workspace: 'main', worktree: true });
  expect(await check('cat a', { worktree: 'conversation' })).toEqual({ exit: 0, output: 'here' });
});

it("blames the sandbox for a port of this machine and a remote's folder, but not for a server that is down", async () => {
  await open();
  const { output } = await check(`curl -sS ${unlisted.host}; git ls-remote ${site.root}/remote`);
  expect(output).toContain(`sandbox.network, as localhost:${unlisted.port}.`);
  expect(output).toContain(`The sandbox hides ${site.root}/remote`);
  // Servers often print this address as their own.
  expect((await check('curl -sS 0.0.0.0:1; curl -sS localhost:1')).output).toMatch(/^(curl: \(7\).*\n){2}$/);
});

it('caps memory and processes', async () => {
  chmodSync(site.workspace, 0o777);
  // The kernel lets root start any number.
  await open({ sandbox: { memoryMb: 64, processes: 150 } }, isRoot ? { runAs: 'nobody' } : {});
  const take = (mb) => check(`dd if=/dev/zero of=/dev/null bs=${mb}M count=1`);
  const start = (count) => check(`for n in $(seq ${count}); do sleep 60 & done`);
  const outcomes = [await take(16), await take(128), await start(5), await start(200)];
  expect(outcomes.map(({ exit }) => exit === 0)).toEqual([true, false, true, false]);
  expect(outcomes[1].output).toContain('sandbox.memoryMb is 64');
  expect(outcomes[3].output).toContain('sandbox.processes is 150');
  const lost = await site.start('claude-code', { workspace: 'main' }).next('harness-lost');
  expect(lost.problem).toContain('sandbox.memoryMb is 64');
});

it("with the sandbox off, hides only Decklog's data", async () => {
  put(site.root, { 'outside.txt': 'outside' });
  await open({}, { sandbox: 'off' });
  expect((await site.host.inventory()).seats).toMatchObject([{ isolation: 'mount-namespace', ready: true }]);
  const { output } = await check(
    `cat ${site.root}/outside.txt ${site.data}/host/host-id 2>&-; curl -sS http://${listed.host}`,
  );
  expect(output).toBe('outsideserved');
});

it("runs no git inside it either, where the host's own git may write the repository", async () => {
  put(site.workspace, { a: '' });
  commitAll(site.workspace);
  put(site.workspace, { '.venv/bin/git': '#!/bin/sh\nexit 9' });
  chmodSync(join(site.workspace, '.venv/bin/git'), 0o755);
  await open({}, {}, { PATH: `${site.workspace}/.venv/bin:/usr/bin:/bin` });
  expect((await site.host.inventory()).workspaces).toMatchObject([{ git: 'committed' }]);
  await site.ready('claude-code', { workspace: 'main', worktree: true });
});

it("takes a service's .env, and what is closed to others, for a secret of the system", () => {
  const opt = join(site.root, 'opt');
  put(opt, { 'service/.env': '', 'service/keys/key': '', 'service/readme': '' });
  chmodSync(join(opt, 'service/keys/key'), 0o600);
  expect(secretsIn(opt, 3)).toEqual([join(opt, 'service/.env'), join(opt, 'service/keys/key')]);
});
