import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { once } from 'node:events';
import { createServer, request as httpRequest } from 'node:http';
import { join } from 'node:path';
import { PHONE } from '../cockpit/chromium.js';
import { Browsers, describeInChromium } from '../cockpit/visitor.js';
import { finishTurn } from '../e2e/scenes.js';
import { Gitea } from '../support/gitea.js';
import { isWhole } from '../support/matrix.js';
import { say, shell } from '../support/scripted-model.js';
import { said } from '../support/stage.js';
import { until } from '../support/until.js';
import { payload, refusal, TaskStage } from '../tasks/task-stage.js';
import { decklog, environmentOf } from '../terminal/command-line.js';
import { Repository, worktreeOf } from '../worktrees/repository.js';

const SEAT = 'claude-code';
const LOOK = 'env; cat /proc/*/environ /proc/*/cmdline; git config -l; cat .git/*config';
const gitea = new Gitea();
const stage = new TaskStage();
let owner, teammate, folder, secrets, merged;
/** Each holds up one request to open a pull request, for good: before Gitea has it, or before its answer is back. */
const holds: { when: 'before' | 'after'; reached: () => void }[] = [];
const front = createServer((request, response) => {
  const { method, headers, url } = request;
  const hold = method === 'POST' ? holds.shift() : undefined;
  if (hold?.when === 'before') return hold.reached();
  const onward = httpRequest(gitea.url + url, { method, headers }, (answer) =>
    hold ? hold.reached() : answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
  );
  request.pipe(onward);
});

const run = (...args) => decklog(environmentOf(stage, owner), args);
const onMain = (file) => teammate.sh(`git fetch -q; git show origin/main:${file}`);
const pulls = async () =>
  (await gitea.api('GET repos/owner/app/pulls?state=open')).map(({ number }) => number);

beforeAll(async () => {
  await once(front.listen(0, '127.0.0.1'), 'listening');
  await gitea.start();
  await gitea.api('POST user/repos', { name: 'app', private: true, default_branch: 'main' });
  const { data, workspace, home } = stage.server;
  teammate = new Repository(join(workspace, '../teammate'), { 'a.txt': 'a\n' }, join(workspace, '..'));
  teammate.sh(
    `git remote add origin ${gitea.cloneUrl('app')}; git push -q origin main main:release; git branch -qu origin/main`,
  );
  folder = new Repository(join(workspace, '../folder'), undefined, home);
  folder.sh(`git pull -q ${teammate.path} main`);

  const tokens = {
    DECKLOG_T: await gitea.tokenFor('write:repository'),
    DECKLOG_READ: await gitea.tokenFor('read:repository'),
  };
  const url = `${gitea.url}/owner/app.git`;
  const forge = { kind: 'gitea', tokenEnv: 'DECKLOG_T', repository: url };
  const workspaces = {
    app: {
      url,
      forge,
      setup: `{ ${LOOK}; } > .git/seen`,
      checks: [`! { ${LOOK}; } | grep -a 'DECKLOG_[T]='`],
    },
    login: {
      url: gitea.cloneUrl('app'),
      base: 'release',
      forge: {
        kind: 'gitea',
        tokenEnv: 'DECKLOG_READ',
        repository: `http://127.0.0.1:${front.address().port}/owner/app`,
      },
    },
    folder: { path: folder.path, forge },
    wrong: { url: gitea.cloneUrl('app', 'not-the-password') },
  };
  secrets = new RegExp(
    [
      ...Object.values(tokens),
      gitea.token,
      'not-the-password',
      btoa(`x-access-token:${tokens.DECKLOG_T}`),
    ].join('|'),
  );
  writeFileSync(
    join(data, 'decklog.yaml'),
    JSON.stringify({ seats: { [SEAT]: { policy: 'auto' } }, workspaces }),
  );
  await stage.server.restart(tokens);
  owner = await stage.person();
  await until(async () => (await owner.listWorkspaces()).filter(({ ready }) => ready).length === 4);
});
afterEach(() => expect(stage.server.stdout + stage.server.stderr).not.toMatch(secrets));
afterAll(() => (front.close(), gitea.stop()));

async function start(workspace, ref?) {
  const { conversation: id } = await owner.createConversation({
    seat: SEAT,
    workspace,
    ref,
    isolation: 'worktree',
  });
  return workOf(id);
}

function workOf(id) {
  const top = worktreeOf(stage.server.data, id);
  const land = async (choice = {}) => (await owner.landings.begin(id, choice), owner.landings.settled(id));
  return {
    id,
    top,
    land,
    branch: `decklog/pr/${id.slice(0, 8)}`,
    sh: (command) => teammate.sh(command, top),
  };
}

it('says why a URL cannot be cloned, and refuses an unknown ref or a shared folder at once', async () => {
  const wrong = await until(async () =>
    (await owner.listWorkspaces()).find(({ problem }) => problem?.includes('could not')),
  );
  expect(wrong.problem).toBe(
    `It could not be cloned. Git could not fetch from ${gitea.url}/owner/app.git: the host's login is missing or was refused.`,
  );
  const asked = { seat: SEAT, workspace: 'app' };
  await expect(owner.createConversation({ ...asked, ref: 'mian' })).rejects.toMatchObject(
    refusal('not_found', '"mian"'),
  );
  await expect(stage.submit({ ...asked, ref: '#99' }, owner)).rejects.toMatchObject(
    refusal('not_found', '#99'),
  );
  await expect(owner.createConversation({ ...asked, isolation: 'shared' })).rejects.toMatchObject(
    refusal('refused', 'needs a worktree'),
  );
  expect([(await owner.listConversations()).items, (await owner.listTasks()).items]).toEqual([[], []]);
});

it('pushes work on a URL onto what others have pushed since, and no agent, check or set-up sees the token', async () => {
  const work = workOf((await run('new', '--workspace', 'app')).stdout.trim());
  const session = await owner.attach(work.id);
  await session.takeOver();
  writeFileSync(join(work.top, '.git/leaked'), gitea.token);
  await finishTurn(
    session,
    stage.model.prompt(shell(`{ ${LOOK}; } >> .git/seen; echo b > b.txt; cat .git/leaked`)),
  );
  const seen = readFileSync(join(work.top, '.git/seen'), 'utf8');
  expect(seen.match(/remote.origin.url=/g)).toHaveLength(2);
  expect(seen).not.toMatch(secrets);
  expect(said(session, 'tool')).toEqual(['[masked]']);
  session.close();

  teammate.sh('echo c > c.txt; git add .; git commit -qm c; git push -q');
  expect(await work.land()).toMatchObject({
    landing: { state: 'landed', base: 'main', checks: [{ exit: 0 }] },
    worktree: 'none',
  });
  expect([onMain('b.txt'), onMain('c.txt')]).toEqual(['b\n', 'c\n']);
});

it("opens one pull request, spares others' commits on it, and keeps the worktree", async () => {
  const work = await start('folder', 'main');
  const ran = join(stage.server.home, 'ran');
  folder.sh(`
    for hook in pre-push reference-transaction; do printf '#!/bin/sh\nenv >> ${ran}' > .git/hooks/$hook; chmod +x .git/hooks/$hook; done
    for key in core.fsmonitor core.askPass credential.helper; do git config $key .git/hooks/pre-push; done
    git config http.proxy http://127.0.0.1:1`);
  work.sh('echo one > pr.txt');
  const { pullRequest } = await work.land({ pullRequest: true, message: 'Add a file' });
  expect(pullRequest).toMatchObject({
    state: 'open',
    url: `${gitea.url}/owner/app/pulls/${pullRequest.number}`,
  });
  expect(existsSync(ran)).toBe(false);
  await expect(owner.landings.discard(work.id)).rejects.toMatchObject(refusal('refused', 'is open'));

  teammate.sh(
    `git fetch -q; git checkout -q ${work.branch}; echo x > theirs.txt; git add .; git commit -qm x; git push -q; git checkout -q main`,
  );
  work.sh('echo two >> pr.txt; git add .; git -c user.name=A -c user.email=a@example.com commit -qm two');
  expect((await work.land({ pullRequest: true })).landing.failure.detail).toContain(
    `merge forge/${work.branch}`,
  );
  const other = await start('app', `#${pullRequest.number}`);
  expect(other.sh('cat theirs.txt')).toBe('x\n');

  const session = await owner.attach(work.id);
  await session.takeOver();
  await finishTurn(session, stage.model.prompt(shell(`git merge -X ours --no-edit forge/${work.branch}`)));
  session.close();
  expect(await work.land({ pullRequest: true })).toMatchObject({
    landing: { state: 'proposed' },
    pullRequest: { url: pullRequest.url },
    worktree: 'present',
  });
  expect(await pulls()).toEqual([pullRequest.number]);

  await until(() =>
    gitea.api(`POST repos/owner/app/pulls/${pullRequest.number}/merge`, { Do: 'squash' }).then(
      () => true,
      () => false,
    ),
  );
  merged = work;
});

it('says why a protected branch or a weak token is refused, and opens one pull request through crashes', async () => {
  await gitea.api('POST repos/owner/app/branch_protections', { rule_name: 'release' });
  const work = await start('login');
  work.sh('echo one > fix.txt');
  expect((await work.land()).landing.failure.detail).toMatch(/could not push to .*protected branch release/);
  expect((await work.land({ pullRequest: true })).landing.failure.detail).toMatch(
    /Gitea answered 403: .*scope.*DECKLOG_READ/,
  );

  await stage.server.restart({ DECKLOG_READ: gitea.token });
  work.sh('echo two >> fix.txt');
  const crashes = (['before', 'after'] as const).map(
    (when) => new Promise<void>((reached) => holds.push({ when, reached })),
  );
  await owner.landings.begin(work.id, { pullRequest: true });
  for (const crash of crashes) {
    await crash;
    await stage.server.kill();
    await stage.server.restart();
  }
  const { pullRequest } = await owner.landings.settled(work.id);
  expect(await pulls()).toEqual([pullRequest.number]);
  const opened = await gitea.api(`GET repos/owner/app/pulls/${pullRequest.number}`);
  expect(opened).toMatchObject({ base: { ref: 'release' }, head: { sha: pullRequest.commit } });

  await gitea.api(`PATCH repos/owner/app/pulls/${pullRequest.number}`, { state: 'closed' });
  await owner.landings.discard(work.id);
  expect(await owner.landings.settled(work.id)).toMatchObject({
    pullRequest: { state: 'closed' },
    worktree: 'none',
  });
});

// This and the cockpit are slow, and left to `npm run test:all`.
if (isWhole)
  it("starts a task from a ref, with its large files, and pushes the task's own", async () => {
    const filter = `for step in clean smudge; do git config filter.lfs.$step "git-lfs $step -- %f"; done`;
    teammate.sh(
      `git lfs install --local; git checkout -qb large; git lfs track '*.bin'; echo old > old.bin; git add .; git commit -qm large; git push -qu origin large`,
    );
    folder.sh(filter.replace('config', 'config --global'));
    const prompt = stage.model.prompt(shell('echo new > new.bin'), say(payload()));
    const { stdout } = await run(
      'task',
      'submit',
      prompt,
      '--workspace',
      'app',
      '--ref',
      'large',
      '--check',
      'grep -qx old old.bin',
      '--wait',
      '--json',
    );
    const task = JSON.parse(stdout);
    expect(task).toMatchObject({ state: 'completed', ref: 'large' });
    const work = workOf(task.attempts[0].conversation);
    await until(async () => (await owner.landings.get(work.id)).cannotLand === null);
    expect((await work.land()).landing).toMatchObject({ state: 'landed', base: 'large' });
    expect(teammate.sh('git pull -q; cat new.bin; git show HEAD:new.bin')).toMatch(/^new\nversion https/);
  });

it('removes the worktree of a pull request that was merged, and resumes from the merge', async () => {
  const work = merged;
  const status = await until(async () =>
    (await owner.landings.get(work.id)).worktree === 'none' ? owner.landings.get(work.id) : null,
  );
  expect([onMain('pr.txt'), onMain('theirs.txt')]).toEqual(['one\ntwo\n', 'x\n']);
  expect(status.pullRequest).toMatchObject({
    state: 'merged',
    mergeCommit: teammate.git('rev-parse', 'origin/main').trim(),
  });
  const session = await owner.attach(work.id);
  await finishTurn(session, stage.model.prompt());
  session.close();
  expect(work.sh('git rev-parse HEAD').trim()).toBe(status.pullRequest.mergeCommit);
});

if (isWhole)
  describeInChromium('the cockpit', () => {
    const browsers = new Browsers();

    it('starts from a ref on a phone, and shows the pull request', async () => {
      const phone = await browsers.signIn(owner, '', PHONE);
      await phone.press('Menu');
      await phone.press('New conversation');
      await phone.labelled('Workspace').selectOption('app');
      await phone.labelled('Starts from').fill('relaese');
      await phone.press('Start');
      await phone.sees('has no branch, tag or commit "relaese"');
      await phone.inspect('unknown-ref');
      await phone.labelled('Starts from').fill('release');
      await phone.press('Start');
      await phone.page.waitForURL(/conversations\/[\da-f-]{36}/);
      workOf(phone.page.url().split('/').at(-1)).sh('echo new > phone.txt');
      await phone.page.goto(`${phone.page.url()}/changes`);
      await phone.press('Open a pull request…');
      await phone.press('Push');
      await phone.sees('Proposed for release');
      const link = phone.page.getByRole('link', { name: /Pull request #/ });
      expect(await link.getAttribute('href')).toContain(`${gitea.url}/owner/app/pulls/`);
      await phone.inspect('pull-request');
    });
  });

it("opens a completed task's pull request, whose commit can be traced", async () => {
  const prompt = stage.model.prompt(shell('echo task > task.txt'), say(payload()));
  const submitted = await run(
    'task',
    'submit',
    prompt,
    '--workspace',
    'app',
    '--check',
    'ls task.txt',
    '--pr',
  );
  const id = submitted.stdout.trim();
  const { attempts, landing } = await stage.taskWhen(
    id,
    ({ landing }) => landing && landing.state !== 'under-way',
  );
  expect(landing).toMatchObject({ state: 'proposed', detail: expect.stringContaining('/pulls/') });
  const branch = `origin/decklog/pr/${attempts[0].conversation.slice(0, 8)}`;
  const [text, commit] = teammate
    .sh(`git fetch -q; git show ${branch}:task.txt; git rev-parse ${branch}`)
    .split('\n');
  expect(text).toBe('task');
  expect(await decklog(environmentOf(stage, stage.admin), ['audit', 'commit', commit])).toMatchObject({
    code: 0,
  });
});
