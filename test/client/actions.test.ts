import { randomBytes } from 'node:crypto';
import { lastValueFrom, map, toArray } from 'rxjs';
import { RejectedError } from '../../libs/client/index.js';
import { sha256 } from '../../libs/contracts/digest.js';
import { MAX_UPLOAD_CHUNK_BYTES } from '../../libs/contracts/index.js';
import { approval, binding, draft, queueItem, receipt, stop, upload } from './records.js';
import { sessionWithDouble } from './with-double.js';

const queued = { request: 'request', state: 'queued' };
const confirmation = { kind: 'confirmation', id: 'confirmation', state: 'pending' };

it('sends a draft as a prompt, and follows its receipt to the end', async () => {
  const { server, session } = await sessionWithDouble();
  const sending = session.send('hello');
  expect((await server.answer([draft()])).command).toEqual({ operation: 'create-draft', text: 'hello' });
  const request = await server.answer([queueItem()], queued);
  expect(request.command).toEqual({ operation: 'prompt', draft: 'draft', draftRevision: 1 });

  const prompt = await sending;
  const states = lastValueFrom(
    prompt.receipt$.pipe(
      map(({ state }) => state),
      toArray(),
    ),
  );
  server.send('record', receipt({ revision: 2, state: 'working' }), receipt({ revision: 3 }));
  const [ended, repeat] = await Promise.all([prompt.ended, server.answer([], receipt({ revision: 3 }))]);
  expect(await states).toEqual(['queued', 'working', 'finished']);
  expect([ended.state, prompt.receipt.state, repeat.id]).toEqual(['finished', 'finished', request.id]);
});

it('keeps the text of a refused prompt, and names the reason', async () => {
  const { server, session } = await sessionWithDouble();
  const failure = session.send('hello').catch((error) => error);
  await server.answer([draft({ text: 'hello' })]);
  await server.answer([], { state: 'rejected', reasonCode: 'not-controller' });
  expect(await failure).toBeInstanceOf(RejectedError);
  expect(await failure).toMatchObject({ reasonCode: 'not-controller', message: 'You do not have control.' });
  expect(session.state.drafts).toMatchObject([{ text: 'hello' }]);
});

it('queues prompts in the order of the calls, though the first takes more steps', async () => {
  const { server, session } = await sessionWithDouble();
  const sending = Promise.all([session.send('first', { attachments: ['upload'] }), session.send('second')]);
  const operations = [];
  for (let step = 0; step < 5; step++) {
    operations.push((await server.answer([draft(), queueItem()], queued)).command.operation);
  }
  await sending;
  expect(operations).toEqual(['create-draft', 'update-draft', 'prompt', 'create-draft', 'prompt']);
});

it('sends returned prompts again in order, and no other draft', async () => {
  const returned = ['first', 'second'].map((id) => draft({ id, recoveredFrom: `item-${id}` }));
  const { server, session } = await sessionWithDouble([draft(), ...returned]);
  const sending = session.sendAgain();
  expect((await server.answer([queueItem()], queued)).command.draft).toBe('first');
  expect((await server.answer([queueItem()], queued)).command.draft).toBe('second');
  expect(await sending).toHaveLength(2);
});

it('picks the choice of an approval by its effect', async () => {
  const choices = [
    { id: 'no', effect: 'deny' },
    { id: 'yes', effect: 'allow-once' },
  ];
  const { server, session } = await sessionWithDouble([approval({ choices, intentDigest: 'shown' })]);
  const [, { command }] = await Promise.all([
    session.approve(session.state.approvals[0]),
    server.answer([approval({ state: 'resolved' })]),
  ]);
  expect(command).toEqual({
    operation: 'approval',
    approval: 'approval',
    choice: 'yes',
    intentDigest: 'shown',
  });
});

it('goes on with an unfinished upload of the same file from its offset', async () => {
  const bytes = randomBytes(2 * MAX_UPLOAD_CHUNK_BYTES + 10);
  const file = { filename: 'data.bin', mimeType: 'application/octet-stream' };
  const stored = (revision, receivedBytes) =>
    upload({ ...file, size: bytes.length, digest: sha256(bytes), revision, receivedBytes });
  const { server, session } = await sessionWithDouble([stored(2, MAX_UPLOAD_CHUNK_BYTES)]);
  const progress = [];
  const uploading = session.upload({ ...file, bytes }, { onProgress: (now) => progress.push(now.revision) });

  const { command: second } = await server.answer([stored(3, 2 * MAX_UPLOAD_CHUNK_BYTES)]);
  const { command: third } = await server.answer([stored(4, bytes.length)]);
  const { command: last } = await server.answer([upload({ revision: 5, state: 'staged' })]);
  const sent = Buffer.concat([second, third].map(({ dataBase64 }) => Buffer.from(dataBase64, 'base64')));
  expect(sha256(sent)).toBe(sha256(bytes.subarray(MAX_UPLOAD_CHUNK_BYTES)));
  expect([second.offset, third.revision]).toEqual([MAX_UPLOAD_CHUNK_BYTES, 3]);
  expect(last).toEqual({ operation: 'complete-upload', upload: 'upload', revision: 4 });
  expect([progress, (await uploading).state]).toEqual([[2, 3, 4], 'staged']);
});

it('resumes and sends: saves the text, acquires control, recovers, and prompts the new run', async () => {
  const stopped = { state: 'stopped', admission: 'closed', stop: 'stop' };
  const { server, session } = await sessionWithDouble([binding(stopped)]);
  const sending = session.resumeAndSend('go on');
  const operations = [];
  for (let step = 0; step < 8; step++) {
    const request = await server.next('request');
    const { operation, operationToConfirm } = request.command;
    if (operation === 'recover') server.send('record', binding({ id: 'next', execution: 'next' }));
    server.reply(request, [draft(), confirmation]);
    operations.push(operationToConfirm ? `ask ${operationToConfirm}` : operation);
  }
  const prompt = await server.answer([queueItem()], queued);
  await sending;
  expect(operations).toEqual([
    'create-draft',
    ...['ask acquire-recovery-control', 'answer-confirmation', 'acquire-recovery-control'],
    ...['ask recover', 'answer-confirmation', 'recover', 'recover'],
  ]);
  expect(prompt).toMatchObject({ target: { execution: 'next' }, command: { operation: 'prompt' } });
});

it('ends an interrupt with its stop, and shows the proof after admission has reopened', async () => {
  const { server, session } = await sessionWithDouble();
  const stopping = session.interrupt();
  await server.answer([stop({ state: 'fenced' })], { request: 'request', state: 'admitted' });
  server.send('record', receipt({ revision: 2 }));
  const repeat = await server.next('request');
  server.send('record', stop({ state: 'turn-interrupted' }), {
    kind: 'turnProof',
    id: 'proof',
    stop: 'stop',
  });
  server.reply(repeat);
  expect((await stopping).state).toBe('turn-interrupted');
  expect(session.state).toMatchObject({ binding: { stop: null }, turnProof: { id: 'proof' } });
});

it('sends an undelivered prompt again from its payload, and then lists it no more', async () => {
  const lost = queueItem({ id: 'lost', state: 'delivery-unknown', frozenPayload: 'payload' });
  const { server, session } = await sessionWithDouble([lost]);
  server.route = ({ url }, response) => response.end(JSON.stringify({ text: url, uploads: [] }));
  const sending = session.sendAgain(session.state.undelivered[0]);
  expect((await server.answer([draft()])).command.text).toMatch(/c\/records\/frozenPayload\/payload$/);
  await server.answer([queueItem()], queued);
  await sending;
  expect(session.state).toMatchObject({ undelivered: [], queue: [{ id: 'item' }] });
});
