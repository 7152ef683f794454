import { CAPABILITIES } from '../../libs/contracts/index.js';
import { describeOnHarness } from '../support/harnesses.js';
import { said, Stage } from '../support/stage.js';
import {
  awaitingApproval,
  expectRefusal,
  finishTurn,
  loggedEvents,
  midSpeech,
  provedStopped,
  textFile,
} from './scenes.js';
import { configWithStandIn } from './stand-in/seats.js';

const stage = new Stage({ config: configWithStandIn() });

const seesGeneration = (session, generation) =>
  session.until(({ binding }) => binding.controllerGeneration >= generation);
const ended = (session) => session.until(({ error, status }) => error && status);

describe('a takeover', () => {
  it('has one winner of those that race', async () => {
    const { id, session } = await stage.conversation('stand-in');
    const generation = session.state.binding.controllerGeneration;
    const rivals = await Promise.all([1, 2, 3, 4].map(async () => (await stage.join(id)).session));

    const replies = await Promise.all(rivals.map((rival) => rival.request({ operation: 'takeover' })));
    const reasons = replies.map(({ receipt }) => receipt.reasonCode);
    expect(reasons.filter(Boolean)).toEqual(Array(3).fill('stale-generation'));
    await seesGeneration(session, generation + 1);
    expect(session.state.binding).toMatchObject({
      controllerGeneration: generation + 1,
      controllerConnection: rivals[reasons.indexOf(null)].state.connection,
    });
    await expectRefusal(session.send('finish'), 'not-controller');
    expect(session.state.drafts).toMatchObject([{ text: 'finish' }]);
  });

  it('returns the queue to its author, and puts the pending approval to the new controller', async () => {
    const { id, owner, session } = await stage.conversation('claude-code');
    const { approval, sent, runs } = await awaitingApproval(stage, session);
    const waiting = await session.send('waiting');
    const { session: next } = await stage.join(id);
    await next.takeOver();

    expect(await waiting.ended).toMatchObject({ state: 'recovered-as-draft' });
    expect([session.state.drafts.map(({ text }) => text), next.state.drafts]).toEqual([['waiting'], []]);
    expect((await owner.getRecord(id, 'approval', approval.id)).state).toBe('superseded');
    const [again] = next.state.approvals;
    expect(again).toMatchObject({ decision: approval.decision, intentDigest: approval.intentDigest });
    await expectRefusal(session.approve(again), 'not-controller');
    await expectRefusal(next.approve(approval), 'approval-not-pending');

    await next.approve(again);
    expect([(await sent.ended).state, runs()]).toEqual(['finished', 1]);
  });

  it('gives way to recovery control once the agent is stopped', async () => {
    const { id, session } = await stage.conversation('stand-in');
    const { session: rescuer } = await stage.join(id);
    const { session: lesser } = await stage.join(
      id,
      CAPABILITIES.filter((name) => name !== 'recover-control'),
    );
    await session.forceStop();
    session.close();
    await Promise.all([provedStopped(rescuer), provedStopped(lesser)]);

    await expectRefusal(rescuer.takeOver(), 'admission-closed');
    await expectRefusal(lesser.recover(), 'not-granted');
    await finishTurn(rescuer, 'finish');
    expect(rescuer.state.view.controlMode).toBe('controller');
  });
});

describe('a connection', () => {
  it('moves to another device with control and queue intact, and retires the earlier socket', async () => {
    const { id, owner, session: laptop } = await stage.conversation('claude-code');
    const { release } = await midSpeech(stage, laptop);
    await laptop.send('waiting');
    const { connection, binding } = laptop.state;

    const phone = await stage.signedInAs(owner.id, owner.token).attach(id, { connection });
    expect(await ended(laptop)).toBe('superseded');
    expect(phone.state).toMatchObject({
      binding,
      connections: [{ id: connection, generation: 2 }],
      queue: [{ state: 'working' }, { state: 'queued' }],
    });
    expect(said(phone, 'assistant')).toEqual(['Half']);
    release();
    await finishTurn(phone, 'from the phone');
    expect(said(phone, 'user').slice(1)).toEqual(['waiting', 'from the phone']);

    const { person: other } = await stage.join(id);
    expect((await other.attach(id, { connection })).state.connection).not.toBe(connection);
  });
});

describeOnHarness('claude-code', "revoking the controller's grant", (harness) => {
  it('ends its feed, returns its queue, and reopens on proof with the turn still running', async () => {
    const { id, owner, session } = await stage.conversation(harness);
    const guest = await stage.join(id);
    await guest.session.takeOver();
    const { approval, runs } = await awaitingApproval(stage, guest.session);
    const waiting = stage.model.prompt();
    await guest.session.send(waiting);

    await owner.revokeGrant(id, guest.grant.id);
    expect(await ended(guest.session)).toBe('revoked');
    await session.until(
      ({ stop, binding }) => stop?.state === 'control-reconciled' && binding.admission === 'open',
    );
    expect(session.state).toMatchObject({
      binding: { controllerConnection: null },
      stop: { mode: 'revocation', request: null, revokedConnection: guest.session.state.connection },
      turnProof: { turnState: 'input-reconciled', approvalDisposition: 'pending-reprojected' },
      approvals: [{ decision: approval.decision }],
      queue: [{ state: 'working' }],
    });

    await session.takeOver();
    await session.approve(session.state.approvals[0]);
    await session.until(({ queue }) => queue.length === 0);
    expect([runs(), stage.model.deliveries(waiting)]).toEqual([1, 0]);

    await owner.createGrant(id, {
      actor: guest.person.id,
      capabilities: CAPABILITIES,
      expiresAt: guest.grant.expiresAt,
    });
    expect((await guest.person.attach(id)).state.drafts).toMatchObject([{ text: waiting }]);
  });
});

describe('a grant that expires', () => {
  /** On a slow machine the grant may be over before it is used, so a longer one is tried. */
  async function controlBriefly(id, lifetimeMs = 1000) {
    const expiry = Date.now() + lifetimeMs;
    try {
      const { session } = await stage.join(id, CAPABILITIES, new Date(expiry).toISOString());
      await session.takeOver();
      return session;
    } catch (error) {
      if (Date.now() < expiry && error.reasonCode !== 'admission-closed') throw error;
      return controlBriefly(id, lifetimeMs * 2);
    }
  }

  it('ends a live feed and clears control', async () => {
    const { id, session } = await stage.conversation('stand-in');
    const brief = await controlBriefly(id);
    expect(await ended(brief)).toBe('revoked');

    await session.until(
      ({ stop, binding }) =>
        stop?.revokedConnection === brief.state.connection &&
        binding.admission === 'open' &&
        binding.controllerConnection === null,
    );
    await session.takeOver();
    await finishTurn(session, 'finish');
  });
});

describe('a viewer', () => {
  let id, owner, session, viewer;
  beforeAll(async () => {
    ({ id, owner, session } = await stage.conversation('claude-code'));
    viewer = await stage.join(id, ['observe']);
  });

  it('changes nothing, as its view says', async () => {
    const { approval, sent, runs } = await awaitingApproval(stage, session);
    const waiting = await session.send('waiting');
    await viewer.session.until(({ queue }) => queue.length === 2);
    const attempts = [
      (it) => it.takeOver(),
      (it) => it.send('mine'),
      (it) => it.upload(textFile('mine.txt', 'mine')),
      (it) => it.approve(approval),
      (it) => it.cancelQueued(waiting.item),
      (it) => it.interrupt(),
      (it) => it.forceStop(),
      (it) => it.recover(),
    ];
    for (const attempt of attempts) await expectRefusal(attempt(viewer.session), 'not-granted');
    for (const call of [
      () => viewer.person.updateConversation(id, { archived: true }),
      () =>
        viewer.person.createGrant(id, {
          actor: viewer.person.id,
          capabilities: CAPABILITIES,
          expiresAt: viewer.grant.expiresAt,
        }),
      () => viewer.person.attestStopped(id, 'gone'),
      () => viewer.person.resetNativeSession(id),
    ])
      await expect(call()).rejects.toMatchObject({ code: 'forbidden' });

    expect(viewer.session.state.view.operations.filter(({ enabled }) => enabled)).toMatchObject([
      { operation: 'observe' },
    ]);
    const own = (await loggedEvents(stage, id)).filter(({ metadata }) => metadata.actor === viewer.person.id);
    expect(own.map(({ type }) => type)).toEqual([
      'connection-opened',
      ...attempts.map(() => 'request-refused'),
    ]);
    expect(runs()).toBe(0);
    await session.approve(approval);
    await Promise.all([sent.ended, waiting.ended]);
  });

  it('gets nothing private, live, on a resume or by asking, even with every capability', async () => {
    const peer = await stage.join(id);
    const running = await midSpeech(stage, session);
    const upload = await session.upload(textFile('private-name.txt', 'private bytes'));
    const draft = await session.createDraft('private draft');
    const { item } = await session.send('private prompt', { attachments: [upload] });
    await session.request({ operation: 'issue-confirmation', operationToConfirm: 'force-stop' });
    peer.session.reconnect();
    await session.cancelQueued(item);
    running.release();
    await running.sent.ended;

    for (const { person, session: watching } of [viewer, peer]) {
      await watching.until(({ transcript }) => transcript.sequence >= session.state.transcript.sequence);
      await person.attach(id);
      expect(JSON.stringify(person.log.frames)).not.toMatch(/private[ -](name|bytes|draft|prompt)/);
      for (const kind of ['request', 'receipt', 'confirmation', 'draft', 'frozenPayload', 'upload'])
        expect(person.log.records(kind)).toEqual([]);
      for (const [kind, record] of [
        ['draft', draft.id],
        ['frozenPayload', item.frozenPayload],
        ['upload', upload.id],
      ])
        await expect(person.getRecord(id, kind, record)).rejects.toMatchObject({ code: 'not_found' });
      await expect(person.getAttachment(id, upload.id)).rejects.toMatchObject({ code: 'not_found' });
    }
    await expectRefusal(peer.session.updateDraft(draft, 'stolen'), 'draft-not-found');
    await expectRefusal(peer.session.createDraft('stolen', { attachments: [upload] }), 'upload-not-found');
  });

  it('gets nothing more once revoked, and the log names who did what', async () => {
    await owner.revokeGrant(id, viewer.grant.id);
    await finishTurn(session, 'after the revocation');
    expect(await ended(viewer.session)).toBe('revoked');
    expect(JSON.stringify(viewer.person.log.frames)).not.toContain('after the revocation');
    await expect(viewer.person.getPage(id)).rejects.toMatchObject({ code: 'not_found' });
    await expect(viewer.person.attach(id)).rejects.toMatchObject({ code: 'not_found' });

    const facts = await loggedEvents(stage, id);
    const actorOf = (type) => facts.findLast((fact) => fact.type === type).metadata.actor;
    expect(
      [
        'grant-issued',
        'grant-revoked',
        'control-transferred',
        'prompt-queued',
        'decision-answered',
        'turn-settled',
      ].map(actorOf),
    ).toEqual(['admin', owner.id, owner.id, owner.id, owner.id, expect.stringMatching(/^host:/)]);
    expect(facts.filter(({ metadata }) => !metadata.actor)).toEqual([]);
  });
});
