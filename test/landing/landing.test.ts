import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { proveCommit } from '../../libs/audit/provenance.js';
import { CAPABILITIES } from '../../libs/contracts/index.js';
import { EMPTY_CHAIN, seal } from '../../libs/event-log/index.js';
import { finishTurn, loggedEvents } from '../e2e/scenes.js';
import { hold, say, shell } from '../support/scripted-model.js';
import { FAR_FUTURE, said } from '../support/stage.js';
import { until } from '../support/until.js';
import { changedLines, worktreeOf } from '../worktrees/repository.js';
import { CHECK, LandingStage } from './landing-stage.js';

const stage = new LandingStage();
const tip = () => stage.app.git('rev-parse', 'main').trim();

it('lands only what passes in a clean checkout, in the name of the person, and can prove it', async () => {
  const { app, owner, admin, model } = stage;
  await owner.updateActor(owner.id, { name: 'Zoë Example', email: 'zoe@example.com' });
  const { id, session, folder } = await stage.work('echo data.log > needs.txt; echo 1 > data.log', {
    title: 'Need data',
  });
  const before = tip();
  const failed = await stage.run(['land', id.slice(0, 8)]);
  expect(failed).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/ready\ncat: data.log[^]*--hand-over/),
  });
  expect(tip()).toBe(before);
  expect((await owner.listAttention()).items).toMatchObject([
    { kind: 'failed', reason: 'land-check-failed', status: { next: ['hand-over'] } },
  ]);

  model.on('cat: data.log', shell('mv data.log data.txt; echo data.txt > needs.txt'), say('Mended.'));
  expect(await stage.run(['land', id, '--hand-over'])).toMatchObject({ code: 0, stdout: 'Mended.\n' });
  const forged = await stage.run(['land', id, '-m', 'Fine\n\ndecklog-conversation : other hash']);
  expect(forged).toMatchObject({ code: 2, stderr: expect.stringContaining('trailer') });
  const landed = await stage.run(['land', id]);
  expect(landed).toMatchObject({ code: 0, stdout: `Landed on main as ${tip().slice(0, 12)}.\n` });

  const events = await loggedEvents(stage, id);
  const { hash } = events[events.findLastIndex(({ type }) => type === 'landing-requested') - 1].metadata;
  expect(app.git('log', '--format=%an <%ae>%n%B', `${before}..`)).toBe(
    `Zoë Example <zoe@example.com>\nNeed data\n\nDecklog-Conversation: ${id} ${hash}\n\n`,
  );
  expect(app.sh('git status --short; git branch; cat data.txt')).toBe('* main\n1\n');
  expect(readdirSync(join(folder, '../..'))).toEqual([]);
  expect((await owner.listAttention()).items).toEqual([]);
  expect(changedLines(await owner.checkouts.diff(id))).toEqual(['+1', '+data.txt']);
  expect((await stage.run(['send', id, 'More'])).stderr).toContain('its work has landed');
  expect((await stage.run(['land', id])).stderr).toContain('landed on main as');
  expect(said(session, 'notice').at(-1)).toContain(`It passed "${CHECK}"`);

  const proof = await stage.run(['audit', 'commit', tip().slice(0, 8)], admin);
  expect(proof.stdout).toMatch(/Zoë Example[^]*prompt[^]*approved[^]*exit 1[^]*exit 0[^]*Verified/);
  const mine = tip();
  app.git('commit', '-q', '--allow-empty', '-C', 'HEAD');
  expect(await stage.run(['audit', 'commit', tip()], admin)).toMatchObject({ code: 4, stdout: '' });
  expect(await admin.audit.proveCommit(mine)).toMatchObject({ conversation: id, hash, by: owner.id });

  const stream = `conversation-${id}`;
  const proveWith = (stored) =>
    proveCommit({ read: () => stored } as never, { id: mine, made: mine, stream, position: 0 });
  const stored = events.map(({ metadata: { id, ...metadata }, ...event }) => ({ ...event, id, metadata }));
  await expect(proveWith(stored)).resolves.toMatchObject({ hash });
  const reworded = JSON.parse(JSON.stringify(stored).replaceAll('cat: data.log', 'all is well'));
  await expect(proveWith(reworded)).rejects.toThrow('was changed');
  const payloads = reworded.map(({ type, data, metadata }) => ({
    type,
    data,
    schemaVersion: metadata.schemaVersion,
  }));
  const resealed = seal(stream, EMPTY_CHAIN, payloads, reworded[0].metadata).events;
  await expect(
    proveWith(resealed.map((event, revision) => ({ ...event, stream, revision }))),
  ).rejects.toThrow('another hash');
});

it('takes turns, goes round again when the base moves, and hands a conflict to the agent', async () => {
  const { app, owner, model } = stage;
  const [first, second] = await Promise.all(
    ['left', 'right'].map((word) => stage.work(`echo ${word} > notes.txt`)),
  );
  const checks = stage.holdChecks();
  await owner.landings.begin(first.id);
  await checks.reached();
  await owner.landings.begin(second.id);
  await second.session.until(() => said(second.session, 'notice').at(-1)?.includes('waits for an earlier'));
  await expect(owner.landings.discard(first.id)).rejects.toMatchObject({ code: 'conflict' });
  await first.session.send('Held back');
  app.commit({ 'meanwhile.txt': 'x\n' });
  checks.release();

  expect(await owner.landings.settled(first.id)).toMatchObject({
    landing: { state: 'landed' },
    worktree: 'none',
  });
  expect(await loggedEvents(stage, first.id, 'landing-checked')).toHaveLength(2);
  expect(await loggedEvents(stage, first.id, 'prompt-dispatched')).toHaveLength(1);
  const { failure } = (await owner.landings.settled(second.id)).landing;
  expect(failure).toMatchObject({
    code: 'land-conflict',
    detail: 'The work conflicts with main in notes.txt.',
  });

  const [, merge] = /`(git merge \w+)`/.exec(failure.prompt);
  model.on(
    'conflicts with main',
    shell(`git commit -qam Right; ${merge}; echo both > notes.txt; git commit -qam Both`),
  );
  await second.session.forceStop();
  expect((await stage.run(['land', second.id, '--hand-over'])).code).toBe(0);
  expect((await stage.run(['land', second.id, '-m', 'Both\n\nReviewed-by: A <a@example.com>'])).code).toBe(0);
  expect(app.sh('cat notes.txt meanwhile.txt; git log -1 --format="%(trailers:keyonly)"')).toBe(
    'both\nx\nReviewed-by\nDecklog-Conversation\n\n',
  );
  const brought = app.git('rev-parse', 'main^2').trim();
  expect(await stage.admin.audit.proveCommit(brought)).toMatchObject({ commit: brought, landedAs: tip() });
});

it('cancels a landing and ends its check, and lands an agent that is still being stopped', async () => {
  const { owner } = stage;
  const { id, session } = await stage.work('echo x > cancelled.txt');
  const checks = stage.holdChecks();
  const landing = stage.run(['land', id]);
  await checks.reached();
  const stderr = expect.stringContaining(`Nothing has landed. ${owner.id} cancelled it.`);
  expect(await stage.run(['land', id, '--cancel'])).toMatchObject({ code: 0, stderr });
  expect(await landing).toMatchObject({ code: 1, stderr });
  await expect(owner.landings.cancel(id)).rejects.toThrow('No landing is under way');
  expect((await owner.listAttention()).items).toEqual([]);
  await until(() => !existsSync(worktreeOf(stage.server.data, `checks.${id}`)), 'the end of the check');
  checks.release();
  expect(stage.commitsOf(id)).toEqual([]);

  const stopping = session.until(({ binding }) => binding.state !== 'active');
  await Promise.all([session.forceStop(), stopping.then(() => owner.landings.begin(id))]);
  expect((await owner.landings.settled(id)).landing.state).toBe('landed');
});

it('refuses those who may not, a running turn and a shared folder, and discards after asking', async () => {
  const { app, owner, admin, model } = stage;
  const { id, session, folder } = await stage.work(
    'echo x > x.txt; git add .; git commit -qm X; echo y > y.txt',
    { workspace: 'closed' },
  );
  const { person: guest } = await stage.join(id, CAPABILITIES);
  for (const person of [owner, guest])
    await expect(person.landings.begin(id)).rejects.toMatchObject({ code: 'forbidden' });
  await expect(guest.landings.discard(id)).rejects.toMatchObject({ code: 'forbidden' });
  const shared = await owner.createConversation({ seat: 'claude-code', workspace: 'app' });
  await expect(owner.landings.begin(shared.conversation)).rejects.toThrow('shared folder');
  const pause = hold();
  await session.send(model.prompt(say('Half', pause)));
  await pause.reached;
  await expect(admin.landings.begin(id)).rejects.toThrow('still be at work');

  expect(await stage.run(['discard', id])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--yes'),
  });
  expect((await stage.run(['discard', id, '--yes'])).code).toBe(0);
  expect([existsSync(folder), app.git('branch')]).toEqual([false, '* main\n']);
  expect(await owner.getStatus(id)).toMatchObject({ state: 'stopped', code: 'discarded' });
  expect(changedLines(await owner.checkouts.diff(id))).toEqual(['+x', '+y']);

  await finishTurn(session, model.prompt(shell('ls > listed.log')));
  expect(readFileSync(join(folder, 'listed.log'), 'utf8')).not.toMatch(/^[xy]\.txt/m);
  await admin.landings.begin(id);
  expect((await admin.landings.settled(id)).landing.failure.code).toBe('land-nothing');
});

it('lands nothing for a person who is removed during the checks', async () => {
  const { id } = await stage.work('echo late > late.txt');
  const [before, checks, leaver] = [tip(), stage.holdChecks(), await stage.person('admin')];
  await stage.owner.createGrant(id, { actor: leaver.id, capabilities: ['observe'], expiresAt: FAR_FUTURE });
  await leaver.landings.begin(id);
  await checks.reached();
  await stage.admin.removeActor(leaver.id);
  checks.release();
  expect((await stage.owner.landings.settled(id)).landing.failure).toMatchObject({
    detail: `${leaver.id} may no longer land here.`,
  });
  expect(tip()).toBe(before);
});
