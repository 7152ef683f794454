import { lastValueFrom } from 'rxjs';
import { MAX_COMMAND_BYTES } from '../../libs/client/session/outbox.js';
import { MAX_FRAME_BYTES } from '../../libs/contracts/index.js';
import { until } from '../support/until.js';
import { approval, binding, connection, draft, event, page, target } from './records.js';
import { clientWithDouble, sessionWithDouble } from './with-double.js';

const takeover = { operation: 'takeover' } as const;

describe('after a cut', () => {
  it('resumes its connection after the last event, and gives each event once', async () => {
    const { server, session } = await sessionWithDouble([event({ sequence: 1 })]);
    const [sequences, statuses] = [[], []];
    session.events$.subscribe(({ sequence }) => sequences.push(sequence));
    session.watch('status').subscribe((status) => statuses.push(status));
    server.cut();
    const attach = await server.admit([1, 2, 3].map((sequence) => event({ sequence })));
    await until(() => statuses.length === 3);
    expect(attach).toEqual({ conversation: 'c', connection: 'mine', streamEpoch: 'epoch', after: 1 });
    expect(sequences).toEqual([2, 3]);
    expect(statuses).toEqual(['live', 'reconnecting', 'live']);
  });

  it('resends requests unchanged and in order, though control has moved', async () => {
    const { server, session } = await sessionWithDouble();
    const replies = [session.request(takeover)];
    const lost = await server.next('request');
    server.cut();
    await session.until(({ status }) => status === 'reconnecting');
    replies.push(session.request({ operation: 'interrupt' }));
    await server.admit([binding({ controllerGeneration: 2 })]);
    expect(await server.answer()).toEqual(lost);
    expect(await server.answer()).toMatchObject({ target, command: { operation: 'interrupt' } });
    await Promise.all(replies);
    expect(server.unread).toEqual([]);
  });

  it('takes a new connection if its own has expired, and forgets others that have', async () => {
    const { server, session } = await sessionWithDouble([connection({ id: 'gone' })]);
    server.cut();
    await server.next('attach');
    const reply = session.request(takeover);
    server.send('error', { event: 'attach', code: 'not_found' });
    expect(await server.admit([connection({ id: 'new' })], 'new')).not.toHaveProperty('connection');
    expect(await server.answer()).toMatchObject({ connection: 'new' });
    await reply;
    expect(session.state.connections.map(({ id }) => id)).toEqual(['new']);
  });

  it.each(['cursor-foreign', 'cursor-future'])('loads everything anew on %s', async (code) => {
    const { server, session } = await sessionWithDouble([draft(), event({ sequence: 1 })]);
    server.cut();
    await server.next('attach');
    server.send('error', { event: 'attach', code });
    expect(await server.admit([page({ streamEpoch: 'other' })])).not.toHaveProperty('after');
    await session.until(({ status }) => status === 'live');
    expect(session.state).toMatchObject({ drafts: [], transcript: { streamEpoch: 'other', sequence: 0 } });
  });

  it('resumes a projection after its last position', async () => {
    const { server, client } = await clientWithDouble();
    const ids = [];
    client.subscribe('catalogue').subscribe(({ id }) => ids.push(id));
    expect(await server.next('subscribe')).toEqual({ projection: 'catalogue' });
    server.send('projection', { projection: 'catalogue', id: 'c', position: '7', value: null });
    await until(() => ids.length === 1);
    server.cut();
    expect(await server.next('subscribe')).toEqual({ projection: 'catalogue', after: '7' });
  });
});

it('resumes rather than skip a missing event', async () => {
  const { server } = await sessionWithDouble();
  server.send('record', event({ sequence: 1 }), event({ sequence: 3 }));
  expect(await server.next('attach')).toMatchObject({ after: 1 });
});

it('probes a silent socket, and replaces it', async () => {
  const { server, client } = await clientWithDouble({ heartbeatMs: 100 });
  client.subscribe('catalogue').subscribe();
  await server.next('ping');
  await until(() => server.sockets.length > 1);
  await until(() => server.sockets[0].readyState === server.sockets[0].CLOSED);
});

describe('an error frame', () => {
  it('is followed by the same request if the server was unavailable', async () => {
    const { server, session } = await sessionWithDouble();
    const reply = session.request(takeover);
    const first = await server.next('request');
    server.send('error', { event: 'request', id: first.id, code: 'unavailable' });
    expect(await server.answer()).toEqual(first);
    expect((await reply).receipt.state).toBe('finished');
  });

  it('fails the request otherwise', async () => {
    const { server, session } = await sessionWithDouble();
    const reply = session.request(takeover);
    const { id } = await server.next('request');
    server.send('error', { event: 'request', id, code: 'invalid_input', message: 'Bad.' });
    await expect(reply).rejects.toMatchObject({ code: 'invalid_input', message: 'Bad.' });
  });
});

it('refuses a request that no frame can hold, rather than resend it for ever', async () => {
  const { session } = await sessionWithDouble();
  const text = 'a'.repeat(MAX_COMMAND_BYTES);
  await expect(session.send(text)).rejects.toMatchObject({ code: 'too_large' });
  expect(MAX_FRAME_BYTES - MAX_COMMAND_BYTES).toBeGreaterThan(1024);
});

it("does not let a reply's records undo newer ones from the feed", async () => {
  const { server, session } = await sessionWithDouble([approval()]);
  const reply = session.request(takeover);
  server.send('record', draft({ revision: 2, state: 'submitted' }), approval({ state: 'resolved' }));
  await server.answer([draft(), approval(), binding({ id: 'earlier' })]);
  await reply;
  expect(session.state).toMatchObject({ drafts: [], approvals: [], binding: { id: 'binding' } });
});

describe('the end of a session', () => {
  it.each([
    ['superseded', 'conflict', (server) => server.send('detached', { reason: 'superseded' })],
    ['revoked', 'forbidden', (server) => server.send('detached', { reason: 'revoked' })],
    ['failed', 'unauthenticated', (server) => server.sockets[0].close(4401)],
    ['failed', 'unauthenticated', (server) => Object.assign(server, { token: 'another' }).cut()],
    ['closed', 'unavailable', (_server, client) => client.close()],
  ])('is %s with %s, and fails all that waits (%#)', async (status, code, cause) => {
    const { server, client, session } = await sessionWithDouble();
    const waiting = Promise.allSettled([session.request(takeover), session.until(() => false)]);
    cause(server, client);
    expect(await waiting).toMatchObject([{ reason: { code } }, { reason: { code } }]);
    expect(await lastValueFrom(session.watch('status'))).toBe(status);
    await expect(session.request(takeover)).rejects.toMatchObject({ code });
  });

  it('comes at once with a bad token', async () => {
    const { client } = await clientWithDouble({ token: 'wrong' });
    await expect(client.attach('c')).rejects.toMatchObject({ code: 'unauthenticated' });
  });

  it('comes at once if the server was never reached', async () => {
    const { server, client } = await clientWithDouble();
    await server.stop();
    await expect(client.attach('c')).rejects.toThrow(`Decklog does not answer at ${server.url}.`);
  });
});
