import { awaitingApproval, finishTurn, midSpeech } from '../e2e/scenes.js';
import { fail, say } from '../support/scripted-model.js';
import type { Person } from '../support/stage.js';
import { until } from '../support/until.js';
import { resultFor, TaskStage } from '../tasks/task-stage.js';
import { CommandRun, decklog, environmentOf } from '../terminal/command-line.js';

// Without containment no stop has a proof, which is the way to an uncertain run.
const stage = new TaskStage({ config: 'containment: none\n', flags: ['--no-worker'] });
const inboxOf = async (person: Person) => (await person.listAttention()).items;
const kindsOf = async (person: Person) => (await inboxOf(person)).map(({ kind }) => kind);

it('follows a conversation through an approval, a finish, a failure and an uncertain stop', async () => {
  const { id, owner, session } = await stage.conversation('claude-code');
  const { person: viewer } = await stage.join(id, ['observe']);
  const fed = [];
  let fedStatus;
  const feed = owner.subscribe('attention').subscribe(({ value }) => {
    fed.push(value?.kind ?? null);
    fedStatus = value?.status;
  });

  const { approval, sent } = await awaitingApproval(stage, session);
  const [asking] = await inboxOf(owner);
  expect(asking).toMatchObject({ kind: 'approval', tool: 'Bash', subject: { type: 'conversation', id } });
  expect(asking.status.label).toBe('Needs you');
  expect(await owner.getStatus(id)).toMatchObject(asking.status);
  expect([await inboxOf(viewer), await inboxOf(stage.admin)]).toEqual([[], []]);
  expect([await owner.markAttentionSeen(asking), await viewer.dismissAttention(asking)]).toEqual([
    false,
    false,
  ]);
  await until(() => fed.includes('approval'));

  await session.approve(approval);
  await sent.ended;
  expect(await owner.dismissAttention(asking)).toBe(false);
  await owner.updateConversation(id, { title: 'Renamed' });
  const [finished] = await inboxOf(owner);
  expect(finished).toMatchObject({ kind: 'finished', title: 'Renamed' });
  expect(await owner.markAttentionSeen(finished)).toBe(true);
  await until(() => fed.at(-1) === null);

  const interrupted = await midSpeech(stage, session);
  await session.interrupt();
  await interrupted.sent.ended;
  expect(await inboxOf(owner)).toEqual([]);

  await (
    await session.send(stage.model.prompt(fail(400)))
  ).ended;
  expect(await inboxOf(owner)).toMatchObject([{ kind: 'failed', reason: 'model-error' }]);
  await until(() => fedStatus?.label === 'Failed');
  expect(await owner.getStatus(id)).toMatchObject(fedStatus);

  const other = await stage.join(id);
  await other.session.takeOver();
  await finishTurn(other.session, stage.model.prompt(say('Done.')));
  expect([await kindsOf(owner), await kindsOf(other.person)]).toEqual([['failed'], ['finished']]);
  await until(() => fedStatus?.label === 'Idle');

  const last = await stage.join(id);
  await last.session.takeOver();
  await owner.revokeGrant(id, other.grant.id);
  expect(await inboxOf(other.person)).toEqual([]);

  await last.session.forceStop();
  expect([await kindsOf(owner), await kindsOf(last.person)]).toEqual([['uncertain'], ['uncertain']]);
  await last.person.attestStopped(id, 'I looked, and it is gone.');
  expect([await inboxOf(owner), await inboxOf(last.person)]).toEqual([[], []]);
  feed.unsubscribe();
});

it("tells a task's submitter of its end, and not its worker", async () => {
  const [member, worker] = [await stage.person(), await stage.service()];
  const claim = await stage.claimed(worker.api, { title: 'Tidy up' }, member);
  await expect(worker.api.sendResult(resultFor(claim, { fence: 2 }))).rejects.toThrow('fence');
  expect((await stage.admin.audit.listEntries({ stream: `task-${claim.task}` })).items).toMatchObject([
    { action: 'refusal', actor: worker.id, title: 'Tidy up' },
    { action: 'task' },
  ]);
  await worker.api.sendResult(resultFor(claim));
  const subject = { type: 'task', id: claim.task };
  expect(await inboxOf(member)).toMatchObject([{ kind: 'finished', title: 'Tidy up', subject }]);
  expect((await inboxOf(member))[0].status).toEqual((await member.getTask(claim.task)).status);
  expect(await inboxOf(worker)).toEqual([]);
});

it('is paged, listed, followed and cleared from a terminal, and outlasts a crash', async () => {
  const member = await stage.person();
  const env = environmentOf(stage, member);
  const run = (title: string) => member.report({ capability: 'build', title });
  const first = await run('First').complete();
  const following = new CommandRun(env, ['inbox', '--follow']);
  try {
    await until(() => following.stdout.includes('First'));
    await run('Second\x1b[2J').fail(new Error('It broke.'));
    await until(() => /Failed .*Second .*\n/.test(following.stdout));
  } finally {
    following.child.kill();
  }
  const page = await member.listAttention({ limit: 1 });
  const rest = await member.listAttention({ limit: 1, cursor: page.nextCursor });
  expect([page, rest]).toMatchObject([
    { items: [{ kind: 'failed' }] },
    { items: [{ title: 'First' }], nextCursor: null },
  ]);

  const [dismissed, unknown, unnamed] = await Promise.all(
    [[first.id], ['nothing'], []].map((args) => decklog(env, ['inbox', 'dismiss', ...args])),
  );
  expect([dismissed.stdout, unknown.code, unnamed.code]).toEqual(['Dismissed 1 item.\n', 4, 2]);
  await stage.server.kill();
  await stage.server.restart();
  expect(JSON.parse((await decklog(env, ['inbox', '--json'])).stdout)).toEqual(page.items);
  await decklog(env, ['inbox', 'dismiss', '--all']);
  expect(await inboxOf(member)).toEqual([]);
});
