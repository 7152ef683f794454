import { rmSync } from 'node:fs';
import { describeOnHarness } from '../support/harnesses.js';
import { said, Stage } from '../support/stage.js';
import { until } from '../support/until.js';
import { harnessPids, isAlive } from './harness-processes.js';
import {
  awaitingApproval,
  expectRefusal,
  finishTurn,
  loggedEvents,
  midSpeech,
  overLossyLink,
  provedStopped,
  reaches,
  textFile,
} from './scenes.js';
import { configWithStandIn, deliveriesToStandIn, hangAtNextLaunch } from './stand-in/seats.js';

const stage = new Stage({ config: configWithStandIn() });

async function crashAndRestart() {
  await stage.server.kill();
  await stage.server.restart();
}

describeOnHarness('claude-code', 'after a kill of the server', (harness) => {
  it('an approval has ended, waiting prompts are drafts, and the agent resumes without a repeat', async () => {
    const { id, owner, session } = await stage.conversation(harness);
    const { approval, sent, prompt, runs } = await awaitingApproval(stage, session);
    const waiting = await session.send(stage.model.prompt());
    await crashAndRestart();

    await provedStopped(session);
    expect(await sent.ended).toMatchObject({ state: 'failed', reasonCode: 'host-restarted' });
    expect((await waiting.ended).state).toBe('recovered-as-draft');
    expect(session.state).toMatchObject({ approvals: [], queue: [] });
    expect((await owner.getRecord(id, 'approval', approval.id)).state).toBe('expired');
    await expectRefusal(session.approve(approval), 'approval-not-pending');

    await session.recover();
    await expectRefusal(session.approve(approval), 'approval-not-pending');
    const [again] = await session.sendAgain();
    expect((await again.ended).state).toBe('finished');
    expect([stage.model.deliveries(prompt), runs()]).toEqual([1, 0]);
  });
});

describe('a kill of the server in each receipt state', () => {
  const held = {};
  const prompts = {
    dispatched: 'never-acknowledge',
    acknowledged: 'never-start',
    working: 'ignore-abort',
    finished: 'finish before the kill',
  };
  let queued, interrupting, recovering;

  beforeAll(async () => {
    for (const [state, prompt] of Object.entries(prompts)) {
      const { session } = await stage.conversation('stand-in');
      const attachments = state === 'dispatched' ? [await session.upload(textFile('kept.txt', 'kept'))] : [];
      const sent = await session.send(prompt + (state === 'dispatched' ? ' first' : ''), { attachments });
      await reaches(session, sent, state);
      held[state] = { session, sent };
    }
    queued = await held.acknowledged.session.send('finish from the queue');

    const { session } = (held.recovering = await stage.conversation('stand-in'));
    await finishTurn(session, 'finish');
    await session.forceStop();
    const cue = hangAtNextLaunch(stage, session.state.binding);
    recovering = session.recover().catch((error) => error);
    await until(() => harnessPids(stage, session)[0]);
    await until(() => deliveriesToStandIn(stage, 'never-acknowledge first'));
    // Last, since an interrupt that is ignored turns uncertain by itself.
    interrupting = held.working.session.interrupt();
    await held.working.session.until(({ stop }) => stop?.state === 'cancelling');

    await stage.server.kill();
    rmSync(cue);
    await stage.server.restart();
    for (const { session } of Object.values(held)) await provedStopped(session);
  });

  it.each([
    ['dispatched', 'delivery-unknown'],
    ['acknowledged', 'failed'],
    ['working', 'failed'],
    ['finished', 'finished'],
  ])('turns %s into %s', async (before, after) => {
    expect((await held[before].sent.ended).state).toBe(after);
    expect(held[before].session.state.queue).toEqual([]);
  });

  it('turns queued into a draft', async () => {
    expect((await queued.ended).state).toBe('recovered-as-draft');
    expect(held.acknowledged.session.state.drafts).toMatchObject([{ text: 'finish from the queue' }]);
  });

  it('ends an interrupt and a recover that were only admitted', async () => {
    expect((await interrupting).state).toBe('superseded');
    expect(await recovering).toMatchObject({ reasonCode: 'start-failed' });
  });

  it('offers a prompt of unknown delivery to its author, with its attachment', async () => {
    const { session } = held.dispatched;
    expect(session.state).toMatchObject({
      undelivered: [{ state: 'delivery-unknown' }],
      uploads: [{ filename: 'kept.txt', state: 'staged' }],
    });
  });

  it('sends nothing twice, and each conversation works again', async () => {
    for (const { session } of Object.values(held)) await finishTurn(session, 'finish after the restart');
    const sentBefore = [...Object.values(prompts).slice(1), 'never-acknowledge first'];
    expect(sentBefore.map((prompt) => deliveriesToStandIn(stage, prompt))).toEqual([1, 1, 1, 1]);
    expect(deliveriesToStandIn(stage, 'finish from the queue')).toBe(0);
  });
});

describe('a prompt', () => {
  it('is one row, live and in a page, and runs once when its request is resent, across a restart too', async () => {
    const { id, link, session, client } = await overLossyLink(stage, 'claude-code');
    const prompt = stage.model.prompt();
    const draft = await session.createDraft(prompt);
    link.lose('to-client');
    const sending = session.sendDraft(draft);
    await until(() => stage.model.deliveries(prompt) > 0);
    link.cut();
    const sent = await sending;
    expect((await sent.ended).state).toBe('finished');

    await crashAndRestart();
    await provedStopped(session);
    await session.recover();
    const { data: request } = client.log.frames.find(
      ({ event, data }) => event === 'request' && data.command.operation === 'prompt',
    );
    const { receipt } = await session.request(request.command, request);
    expect(receipt).toMatchObject({ request: sent.request, state: 'finished' });
    await expectRefusal(session.request({ operation: 'interrupt' }, request), 'request-id-reused');

    const rows = ({ state }) => state.transcript.messages.filter(({ role }) => role === 'user');
    expect(rows(session)).toMatchObject([{ request: sent.item.request }]);
    expect(rows(await client.attach(id))).toEqual(rows(session));
    expect(await loggedEvents(stage, id, 'prompt-queued')).toHaveLength(1);
    expect(stage.model.deliveries(prompt)).toBe(1);
  });
});

describe('a graceful shutdown', () => {
  it('leaves a working agent stopped, with proof and its words so far', async () => {
    const { id, session } = await stage.conversation('claude-code');
    const { sent } = await midSpeech(stage, session);
    const [pid] = harnessPids(stage, session);

    expect(await stage.server.stop()).toEqual({ code: 0, signal: null });
    const exitedAt = Date.now();
    expect(isAlive(pid)).toBe(false);
    await stage.server.restart();

    const proof = await provedStopped(session);
    expect(Date.parse(proof.observedAt)).toBeLessThanOrEqual(exitedAt);
    expect(await sent.ended).toMatchObject({ state: 'failed', reasonCode: 'server-stopping' });
    expect(said(session, 'assistant')).toEqual(['Half']);
    expect(await loggedEvents(stage, id, 'stop-requested')).toHaveLength(1);
  });
});
