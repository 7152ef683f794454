import { describeOnHarness } from '../support/harnesses.js';
import { said, Stage } from '../support/stage.js';
import { expectRefusal, finishTurn, midSpeech, reaches, textFile } from './scenes.js';
import { configWithStandIn } from './stand-in/seats.js';

const stage = new Stage({ config: configWithStandIn() });

describeOnHarness('claude-code', 'waiting prompts', (harness) => {
  it('come back from an interrupt with their text and attachments, one step from running in order', async () => {
    const { model } = stage;
    const { session } = await stage.conversation(harness);
    const running = await midSpeech(stage, session);
    const upload = await session.upload(textFile('notes.txt', 'attached'));
    const texts = [model.prompt(), model.prompt()];
    const waiting = [await session.send(texts[0], { attachments: [upload] }), await session.send(texts[1])];

    const stop = await session.interrupt();
    expect(session.state.drafts).toMatchObject([
      {
        id: stop.queueDrafts[0],
        text: texts[0],
        attachments: [upload.id],
        recoveredFrom: waiting[0].item.id,
      },
      { id: stop.queueDrafts[1], text: texts[1], attachments: [], recoveredFrom: waiting[1].item.id },
    ]);
    expect(texts.map((text) => model.deliveries(text))).toEqual([0, 0]);

    for (const again of await session.sendAgain()) expect((await again.ended).state).toBe('finished');
    expect(said(session, 'user')).toEqual([running.prompt, ...texts]);
    expect(texts.map((text) => model.deliveries(text))).toEqual([1, 1]);
    expect(model.requestsFor(texts[0])[0].prompt).toContain('"notes.txt"');
    expect(session.state.drafts).toEqual([]);
  });
});

describe('a waiting prompt', () => {
  let session;
  beforeAll(async () => ({ session } = await stage.conversation('claude-code')));

  it('can be edited in its place, or cancelled into a draft', async () => {
    const running = await midSpeech(stage, session);
    const [first, second, third] = [
      await session.send('frist'),
      await session.send('second'),
      await session.send('third'),
    ];

    await session.editQueued(first.item, 'first');
    await expectRefusal(session.cancelQueued(first.item), 'stale-revision');
    const { recoveredDraft } = await session.cancelQueued(second.item);
    running.release();
    await third.ended;

    expect(said(session, 'user')).toEqual([running.prompt, 'first', 'third']);
    expect(session.state.drafts).toMatchObject([{ id: recoveredDraft, text: 'second' }]);
  });

  it('cannot be edited or cancelled once dispatched, and the edit is kept as a draft', async () => {
    const { sent, release } = await midSpeech(stage, session);
    await expectRefusal(session.editQueued(sent.item, 'too late'), 'not-queued');
    await expectRefusal(session.cancelQueued(sent.item), 'not-queued');
    expect(session.state.drafts.at(-1).text).toBe('too late');
    release();
    await sent.ended;
  });

  it.each(['edit', 'cancel'])(
    'has one winner when its %s races dispatch, and the loser is told',
    async (action) => {
      // Each round acts one event later in the end of the turn before, so both sides get their chance.
      for (const eventsToWait of [0, 1, 2, 3, 4]) {
        const running = await midSpeech(stage, session);
        const [original, edited] = [stage.model.prompt(), stage.model.prompt()];
        const waiting = await session.send(original);
        const draft = await session.createDraft(edited);
        const { id: item, revision } = waiting.item;
        const cue = session.state.transcript.sequence + eventsToWait;
        running.release();
        await session.until(({ transcript }) => transcript.sequence >= cue);
        const { receipt } = await session.request(
          action === 'edit'
            ? { operation: 'edit-queued', item, revision, draft: draft.id, draftRevision: draft.revision }
            : { operation: 'cancel-queued', item, revision },
        );
        await Promise.all([running.sent.ended, waiting.ended]);

        const ran = [original, edited].filter((text) => stage.model.deliveries(text) > 0);
        const won = { reasonCode: null, ran: action === 'edit' ? [edited] : [] };
        expect([won, { reasonCode: 'not-queued', ran: [original] }]).toContainEqual({
          reasonCode: receipt.reasonCode,
          ran,
        });
      }
    },
  );
});

describe('a prompt that did not run', () => {
  it('is dispatch-refused when the harness turns it down, and the next one runs', async () => {
    const { id, owner, session } = await stage.conversation('stand-in');
    const sent = await session.send('refuse this');
    expect(await sent.ended).toMatchObject({ state: 'dispatch-refused', reasonCode: 'host-refused' });
    expect((await owner.getRecord(id, 'frozenPayload', sent.item.frozenPayload)).text).toBe('refuse this');
    await finishTurn(session, 'finish');
  });

  it('is sent again, after an unknown delivery, only when its author asks', async () => {
    const { session } = await stage.conversation('stand-in');
    const attachments = [await session.upload(textFile('notes.txt', 'attached'))];
    const sent = await session.send('never-acknowledge', { attachments });
    await session.until(({ uploads }) => uploads[0].state === 'delivered');
    await session.forceStop();
    expect((await sent.ended).state).toBe('delivery-unknown');

    await session.recover();
    const [again] = await session.sendAgain(session.state.undelivered[0]);
    await reaches(session, again, 'dispatched');
    expect(again.item.payloadDigest).toBe(sent.item.payloadDigest);
  });
});
