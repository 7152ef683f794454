import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describeOnHarness } from '../support/harnesses.js';
import { say, shell } from '../support/scripted-model.js';
import { said, Stage } from '../support/stage.js';
import { until } from '../support/until.js';
import { harnessPids, isAlive, killHarness } from './harness-processes.js';
import {
  awaitingApproval,
  dispositions,
  expectRefusal,
  finishTurn,
  loggedEvents,
  midSpeech,
  overLossyLink,
  provedStopped,
  reaches,
} from './scenes.js';
import { configWithStandIn } from './stand-in/seats.js';

const stage = new Stage({
  config: configWithStandIn({ sleepy: { harness: 'claude-code', idleStopSeconds: 1 } }),
});

const historyFolder = ({ state }) =>
  join(stage.server.data, 'host/sessions', state.binding.nativeSession, 'history');

async function confirmed(session, operationToConfirm) {
  const { records } = await session.request({ operation: 'issue-confirmation', operationToConfirm });
  const confirmation = records.find(({ kind }) => kind === 'confirmation').id;
  await session.request({ operation: 'answer-confirmation', confirmation, answer: 'confirm' });
  return confirmation;
}

describeOnHarness('pi', 'one agent', (harness) => {
  let id, owner, session;
  beforeAll(async () => ({ id, owner, session } = await stage.conversation(harness)));

  async function interrupt(sent) {
    const stop = await session.interrupt();
    const { turnProof, binding } = session.state;
    expect(stop).toMatchObject({
      state: 'turn-interrupted',
      turnEvidence: turnProof.id,
      nativeQueue: 'cleared',
    });
    expect(turnProof).toMatchObject({ stop: stop.id, turnState: 'interrupted', nativePending: [] });
    expect(binding).toMatchObject({ state: 'active', admission: 'open' });
    expect(await sent.ended).toMatchObject({ state: 'failed', reasonCode: 'interrupted' });
    expect(session.state.transcript.messages.filter(({ state }) => state !== 'complete')).toEqual([]);
    return stop;
  }

  /** Runs a turn, and returns all that the model was sent for it. */
  async function modelsMemory() {
    const prompt = stage.model.prompt();
    await finishTurn(session, prompt);
    return JSON.stringify(stage.model.requestsFor(prompt)[0].body.messages);
  }

  it('keeps half-streamed text when it is interrupted', async () => {
    const stop = await interrupt((await midSpeech(stage, session)).sent);
    expect([said(session, 'assistant'), stop.externalEffects]).toEqual([['Half'], 'none']);
  });

  it('leaves a tool uncertain when it is interrupted', async () => {
    const running = join(stage.server.workspace, `running-${harness}`);
    const sent = await session.send(stage.model.prompt(shell(`touch ${running}; sleep 120`)));
    await session.approve(await session.until(({ approvals }) => approvals[0]));
    await until(() => existsSync(running));

    const stop = await interrupt(sent);
    expect([dispositions(session), stop.externalEffects]).toEqual([['uncertain'], 'uncertain']);
  });

  it('cancels an approval when it is interrupted', async () => {
    const { approval, sent, runs } = await awaitingApproval(stage, session);
    await interrupt(sent);
    expect(session.state.turnProof).toMatchObject({
      approvalDisposition: 'cancelled',
      decisionOutcomes: [{ decision: approval.decision, state: 'cancelled' }],
    });
    await expectRefusal(session.approve(approval), 'approval-not-pending');
    expect([dispositions(session), runs()]).toEqual([['not-started'], 0]);
  });

  it('starts one process for two racing recovers, only once the old is proved gone, on the same history', async () => {
    const before = stage.model.prompt(say('The word is albatross.'));
    await finishTurn(session, before);
    const first = session.state.binding;
    const [oldPid] = harnessPids(stage, session);
    await expectRefusal(session.recover(), 'not-stopped');

    const { id: stop } = await session.forceStop();
    expect((await provedStopped(session)).members.map(({ pid }) => pid)).toContain(oldPid);
    expect(isAlive(oldPid)).toBe(false);
    const confirmations = [await confirmed(session, 'recover'), await confirmed(session, 'recover')];
    const replies = await Promise.all(
      confirmations.map((confirmation) => session.request({ operation: 'recover', stop, confirmation })),
    );
    expect(replies.map(({ receipt }) => receipt.reasonCode)).toEqual([null, 'wrong-target']);

    await session.until(({ binding }) => binding.state === 'active');
    expect(harnessPids(stage, session)).toHaveLength(1);
    expect(session.state.binding.nativeSession).toBe(first.nativeSession);
    expect(session.state.binding.execution).not.toBe(first.execution);
    expect(await modelsMemory()).toContain('albatross');
    expect(stage.model.deliveries(before)).toBe(1);
  });

  it('explains a deleted native file, keeps our log, and starts afresh only after a reset', async () => {
    const folder = historyFolder(session);
    for (const name of readdirSync(folder, { recursive: true }))
      if (name.endsWith('.jsonl')) rmSync(join(folder, name));
    // The harness then begins the file again, without what it held.
    await finishTurn(session, 'after the deletion');
    const { entries } = await owner.getPage(id);
    await session.forceStop();

    await expect(session.resumeAndSend('kept')).rejects.toMatchObject({
      reasonCode: 'native-session-missing',
      message: expect.stringContaining('Reset the session'),
    });
    expect(session.state.drafts).toMatchObject([{ text: 'kept' }]);
    expect((await owner.getPage(id)).entries).toEqual(entries);

    await owner.resetNativeSession(id);
    expect(await modelsMemory()).not.toContain('albatross');
    expect(said(session, 'notice').at(-1)).toContain('starts afresh');
    expect(await loggedEvents(stage, id, 'native-session-reset')).toMatchObject([
      { metadata: { actor: owner.id } },
    ]);
  });
});

describe('a force-stop', () => {
  it('needs a confirmation of its own, which serves once', async () => {
    const { session } = await stage.conversation('stand-in');
    const forceStop = (confirmation) => session.request({ operation: 'force-stop', confirmation });
    await expectRefusal(forceStop('none'), 'confirmation-required');
    await expectRefusal(forceStop(await confirmed(session, 'recover')), 'confirmation-required');

    const confirmation = await confirmed(session, 'force-stop');
    await forceStop(confirmation);
    await provedStopped(session);
    await session.recover();
    await expectRefusal(forceStop(confirmation), 'confirmation-required');
  });

  it('reaches stopped for an agent that has just died, which can then be archived', async () => {
    const { id, link, session, client } = await overLossyLink(stage, 'claude-code');
    link.lose('to-server');
    const stopping = session.forceStop();
    killHarness(stage, session);
    await session.until(({ stop }) => stop);
    link.cut();

    expect(await stopping).toMatchObject({ state: 'stopped', request: null });
    await provedStopped(session);
    expect(await client.updateConversation(id, { archived: true })).toMatchObject({ readOnly: true });
  });

  it('ends an agent that hangs at launch, while other conversations start', async () => {
    const owner = await stage.person();
    const creating = owner.createConversation({ seat: 'hanging', workspace: 'main' });
    const { conversation } = await until(async () => (await owner.listConversations()).items[0]);
    const session = await owner.attach(conversation);
    const pid = await until(() => harnessPids(stage, session)[0]);

    await finishTurn((await stage.conversation('stand-in')).session, 'finish');
    expect(session.state.binding.state).toBe('reserved');
    await session.forceStop();
    await provedStopped(session);
    expect([isAlive(pid), (await creating).availability]).toEqual([false, 'offline']);
  });

  it('that comes before Claude Code has saved its first prompt is followed by a fresh start', async () => {
    const { session } = await stage.conversation('claude-code');
    await midSpeech(stage, session);
    await session.forceStop();
    // That moment is too short to aim at, so the file is made as it is then.
    const folder = join(historyFolder(session), 'workspace');
    mkdirSync(folder, { recursive: true });
    writeFileSync(
      join(folder, `${session.state.binding.nativeSession}.jsonl`),
      '{"type":"api-request-route"}\n',
    );

    await finishTurn(session, 'again');
    expect(said(session, 'notice')).toEqual([expect.stringContaining('starts afresh')]);
  });

  it('supersedes an interrupt that the agent ignores', async () => {
    const { session } = await stage.conversation('stand-in');
    const sent = await session.send('ignore-abort');
    await reaches(session, sent, 'working');
    const interrupting = session.interrupt();
    const ignored = await session.until(({ stop }) => stop);

    expect(await session.forceStop()).toMatchObject({ state: 'stopped', supersedes: ignored.id });
    expect(await interrupting).toMatchObject({ id: ignored.id, turnEvidence: null });
    expect(await sent.ended).toMatchObject({ state: 'failed', reasonCode: 'force-stopped' });
  });

  it('is the way out of an interrupt that cannot be proved', async () => {
    const { session } = await stage.conversation('stand-in');
    await finishTurn(session, 'hoard-input');
    expect(await session.interrupt()).toMatchObject({ state: 'uncertain', nativeQueue: 'unknown' });
    await expectRefusal(session.send('finish'), 'admission-closed');

    await session.forceStop();
    await finishTurn(session, 'finish');
  });

  it('comes by itself to an idle agent', async () => {
    const owner = await stage.person();
    const { conversation } = await owner.createConversation({ seat: 'sleepy', workspace: 'main' });
    const session = await owner.attach(conversation);
    await provedStopped(session);
    expect(await loggedEvents(stage, conversation, 'stop-requested')).toMatchObject([
      { data: { cause: 'idle', request: null } },
    ]);
  });

  it('comes with archiving, after which history can be read and nothing changed until a restore', async () => {
    const { id, owner, session } = await stage.conversation('claude-code');
    const { sent } = await midSpeech(stage, session);
    await owner.updateConversation(id, { archived: true });
    await provedStopped(session);
    expect(await sent.ended).toMatchObject({ state: 'failed', reasonCode: 'archived' });

    expect((await owner.listConversations()).items).toEqual([]);
    expect((await owner.listConversations({ archived: true })).items).toMatchObject([{ conversation: id }]);
    expect(await owner.getPage(id)).toMatchObject({
      readOnly: true,
      entries: [{ role: 'user' }, { role: 'assistant' }],
    });
    await expectRefusal(session.recover(), 'archived');
    await expectRefusal(session.createDraft('late'), 'archived');

    await owner.updateConversation(id, { archived: false });
    await finishTurn(session, 'again');
  });
});
