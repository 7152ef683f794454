import { execFileSync } from 'node:child_process';
import { readdirSync, watch, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { loggedEvents, provedStopped } from '../e2e/scenes.js';
import { hold, say, shell } from '../support/scripted-model.js';
import { changedLines, worktreeOf } from '../worktrees/repository.js';
import { CommandRun, environmentOf } from '../terminal/command-line.js';
import { Cluster } from '../hosts/cluster.js';
import { until } from '../support/until.js';
import { payload } from '../tasks/task-stage.js';
import { CHECK, LandingStage } from './landing-stage.js';

const stage = new LandingStage();

/** Kills, by default the server with its host, as soon as a folder gains or loses an entry whose name matches. */
function killAt(
  folder: string,
  name: RegExp,
  kill: () => unknown = () => stage.server.kill(),
): Promise<unknown> {
  return new Promise((resolve) => {
    const watcher = watch(folder, (_, file) => {
      if (!name.test(file)) return;
      watcher.close();
      resolve(kill());
    });
  });
}

const inGit = (path = '') => join(stage.app.path, '.git', path);

it.each<[string, (folder: string) => Promise<unknown>]>([
  ['while the work is committed', (folder) => killAt(join(folder, '.git/refs'), /decklog/)],
  ['while its checkout is made', (folder) => killAt(join(folder, '../..'), /^checks/)],
  [
    'during a check',
    async () => {
      const checks = stage.holdChecks();
      await checks.reached();
      await stage.server.kill();
      checks.release();
    },
  ],
  ["while the checkout's files move", () => killAt(inGit(), /^index\.lock/)],
  ['as the branch moves', () => killAt(inGit('refs/heads'), /^main$/)],
  ['while the worktree is removed', (folder) => killAt(join(folder, '..'), /draft/)],
])('lands once, though killed %s', async (when, kill) => {
  const name = `${when.replace(/\W/g, '-')}.txt`;
  const { id, session, folder } = await stage.work(`echo x > ${name}`);
  session.close();
  const killed = kill(folder);
  const command = new CommandRun(environmentOf(stage, stage.owner), ['land', id]);
  await killed;
  await stage.server.restart();

  expect(await command.ended).toMatchObject({ code: 0, stdout: expect.stringContaining('Landed on main') });
  expect(stage.commitsOf(id)).toHaveLength(1);
  expect(await loggedEvents(stage, id, 'landing-finished')).toHaveLength(1);
  expect(stage.app.sh(`git status --short; git branch; cat ${name}`)).toBe('* main\nx\n');
  expect(readdirSync(join(folder, '../..'))).toEqual([]);
});

it('discards the work of a task that is in its checks, which cancels it', async () => {
  const checks = stage.holdChecks();
  const order = { title: 'Unwanted', seat: 'claude-code', workspace: 'app', checks: [CHECK] };
  const { id } = await stage.owner.submitTask({ ...order, prompt: stage.model.prompt(say(payload())) });
  await checks.reached();
  expect((await stage.run(['discard', id, '--yes'])).code).toBe(0);
  checks.release();
  await until(async () => (await stage.owner.getTask(id)).state === 'cancelled', 'its end');
});

it.each(['land', 'discard'])('keeps the diff of a turn that a crash cut off, after %s', async (verb) => {
  const { id, session } = await stage.work('true');
  const pause = hold();
  await session.send(stage.model.prompt(shell(`echo cut > ${verb}.txt`), say('Half', pause)));
  await pause.reached;
  await stage.server.kill();
  await stage.server.restart();
  await provedStopped(session);
  expect((await stage.run([verb, id, ...(verb === 'land' ? [] : ['--yes'])])).code).toBe(0);
  expect(changedLines(await stage.owner.checkouts.diff(id))).toEqual(['+cut']);
});

describe('with two servers and a remote host', () => {
  const cluster = new Cluster();

  it('lands each of three once, though the host and then its server die as the branch moves', async () => {
    const [host] = cluster.hosts;
    const people = await Promise.all([0, 1, 1].map((server) => cluster.person(server)));
    const ids: string[] = [];
    for (const person of people) {
      const order = { seat: 'claude-code', workspace: host.name, isolation: 'worktree' } as const;
      const { conversation: id } = await person.createConversation(order);
      writeFileSync(join(worktreeOf(host.data, id), id), 'x');
      ids.push(id);
    }
    const atMove = (kill) => killAt(join(host.workspace, '.git/refs/heads'), /^ma(in|ster)$/, kill);
    const hostKilled = atMove(() => host.signal('SIGKILL'));
    await Promise.all(people.map((person, at) => person.landings.begin(ids[at])));
    await hostKilled;
    await Promise.all([atMove(() => cluster.servers[0].kill()), host.launch()]);

    for (const id of ids)
      expect(await cluster.admins[1].landings.settled(id)).toMatchObject({
        landing: { state: 'landed' },
        worktree: 'none',
      });
    const listed = 'git status --short; git rev-list --count HEAD; ls';
    expect(execFileSync('sh', ['-c', listed], { cwd: host.workspace, encoding: 'utf8' })).toBe(
      `4\n${ids.toSorted().join('\n')}\n`,
    );
  });
});
