import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { MAX_PART_CODE_UNITS } from '../../libs/contracts/index.js';
import { finishTurn, textFile } from '../e2e/scenes.js';
import { hold, say, shell } from '../support/scripted-model.js';
import { said, Stage } from '../support/stage.js';
import { until } from '../support/until.js';
import { RawSocket } from '../support/validated-client.js';
import { decklog, environmentOf } from '../terminal/command-line.js';
import { brokenRule } from './independent-verifier.js';

const [HEAD, TAIL] = ['QZXKWVJ', 'PMGYTRB'];
const SECRET = `${HEAD}"${TAIL}`;
const EITHER_HALF = new RegExp(`${HEAD}|${TAIL}`);

const stage = new Stage({ env: { DECKLOG_LOG_LEVEL: 'debug' } });
let scene;

async function all(lines) {
  const taken = [];
  for await (const line of lines) taken.push(line);
  return taken;
}

/** Says the secret in two deltas, and returns what was on the screen between them. */
async function sayInHalves(session, ...steps) {
  const pause = hold();
  const prompt = stage.model.prompt(say(`It is ${HEAD}`, pause, `"${TAIL}, then.`), ...steps);
  const sent = await session.send(prompt);
  await session.until(
    ({ transcript }) =>
      transcript.messages.at(-1)?.state === 'streaming' &&
      said(session, 'assistant').at(-1)?.startsWith('It is '),
  );
  const between = said(session, 'assistant').at(-1);
  pause.release();
  return { sent, between };
}

/** All that can be read of the scene, by the name of the way to read it. */
async function readings() {
  const { id, owner, upload, draft } = scene;
  const socket = await RawSocket.open({ url: stage.server.url, token: owner.token });
  socket.send('attach', { conversation: id, after: 0 });
  await socket.next('attached');
  socket.close();
  const stream = await all(stage.admin.readStream(`conversation-${id}`));
  const blobs = stream.flatMap(({ data }) => data.command?.text?.blob ?? []);
  const chunks = await Promise.all(
    [upload.id, ...blobs].map((blob) => all(stage.admin.readStream(`blob-${blob}`))),
  );
  const uploading = stream.find(({ data }) => data.command?.operation === 'append-upload').data.request;
  const { command } = await owner.getRecord(id, 'request', uploading);
  const ofKind = (kind) => socket.log.records(kind);
  return {
    events: ofKind('event'),
    payloads: ofKind('frozenPayload'),
    approvals: ofKind('approval'),
    frames: socket.log.frames,
    page: await owner.getPage(id),
    draft: await owner.getRecord(id, 'draft', draft.id),
    catalogue: await owner.listConversations(),
    executions: await owner.listExecutions(),
    attachment: Buffer.from(await owner.getAttachment(id, upload.id)).toString(),
    uploadRequest: Buffer.from(command.dataBase64, 'base64').toString(),
    stream,
    blobs: chunks.flat().map(({ data }) => Buffer.from(data.base64, 'base64').toString()),
  };
}

async function waysThatShowIt() {
  const ways = Object.entries(await readings());
  return ways.filter(([, value]) => EITHER_HALF.test(JSON.stringify(value))).map(([way]) => way);
}

beforeAll(async () => {
  const { id, owner, session } = await stage.conversation('claude-code');
  await owner.updateConversation(id, { title: `Use ${SECRET}` });
  const upload = await session.upload(textFile('notes.txt', `key=${SECRET}`));
  const start = stage.model.prompt(say('Noted.'));
  // The secret falls between two parts of the message, and the prompt is long enough for a blob.
  await finishTurn(session, start.padEnd(MAX_PART_CODE_UNITS - HEAD.length, '.') + SECRET, {
    attachments: [upload],
  });
  const { sent } = await sayInHalves(session, shell(`echo '${SECRET}' | tee pasted.txt`));
  await session.approve(await session.until(({ approvals }) => approvals[0]));
  await sent.ended;
  const draft = await session.createDraft(`Again: ${SECRET}`);
  scene = { id, owner, session, upload, draft };
});

it('hides a secret from every reader and from open viewers, and nothing else of the text', async () => {
  const { id, owner, session } = scene;
  expect(await waysThatShowIt()).toEqual(Object.keys(await readings()));
  const titles = [];
  owner.subscribe('catalogue', id).subscribe(({ value }) => titles.push(value.title));
  await until(() => titles.length > 0);

  const env = environmentOf(stage, stage.admin);
  const run = await decklog(env, ['withhold', '--json', '--reason', `Pasted ${SECRET}`], `${SECRET}\r\n`);
  expect(JSON.parse(run.stdout)).toMatchObject({ by: 'admin', reason: 'Pasted [withheld]' });
  expect(run.stderr).toContain('its bytes stay in the store');

  expect(await waysThatShowIt()).toEqual([]);
  await until(() => titles.at(-1) === 'Use [withheld]');
  await session.until(({ status, drafts }) => status === 'live' && drafts[0]?.text === 'Again: [withheld]');
  expect(JSON.stringify(session.state)).not.toMatch(EITHER_HALF);
  expect(said(session, 'assistant')).toContain(
    `It is [withheld], then.{"command":"echo '[withheld]' | tee pasted.txt"}`,
  );
  expect(session.state.binding.controllerConnection).toBe(session.state.connection);
  expect((await readings()).attachment).toBe(`key=${'*'.repeat(SECRET.length)}`);
});

it('shows the secret neither in its own fact nor in the log of the server', async () => {
  const [fact] = await all(stage.admin.readStream('withholding-list'));
  expect(fact).toMatchObject({ type: 'secret-withheld', data: { secret: '[withheld]' }, withheld: true });
  expect(fact.metadata).not.toHaveProperty('salt');
  expect(JSON.stringify([fact, await stage.admin.audit.listWithholdings()])).not.toMatch(EITHER_HALF);
  expect(stage.server.stderr).toContain('/api/v1/withholdings');
  expect(stage.server.stderr).not.toMatch(EITHER_HALF);
});

it('hides a later repeat while it streams, and from a reader who begins between its deltas', async () => {
  const { id, owner, session } = scene;
  const seen = owner.log.frames.length;
  const { sent, between } = await sayInHalves(session);
  const after = session.state.transcript.sequence;
  await sent.ended;
  expect(between).toBe('It is [withheld]');
  expect(JSON.stringify(owner.log.frames.slice(seen))).not.toMatch(EITHER_HALF);

  const socket = await RawSocket.open({ url: stage.server.url, token: owner.token });
  socket.send('attach', { conversation: id, after });
  await socket.next('attached');
  expect(socket.log.frames[0]).toEqual({ event: 'withheld', data: { version: 1 } });
  expect(socket.log.records('event')[0].content).toMatchObject([{ text: ', then.' }]);
});

it('is for admins, and takes no secret as an argument', async () => {
  await expect(scene.owner.audit.withhold('another secret')).rejects.toMatchObject({ code: 'forbidden' });
  const run = await decklog(environmentOf(stage, stage.admin), ['withhold', SECRET]);
  expect(run).toMatchObject({ code: 2, stderr: expect.stringContaining('not taken as an argument') });
  expect(run.stderr).not.toMatch(EITHER_HALF);
});

it('outlasts a rebuild, leaves the bytes in the store, and can be lifted', async () => {
  const { server, admin } = stage;
  await server.stop();
  expect(await decklog(environmentOf(stage, admin), ['rebuild', '--data', server.data])).toMatchObject({
    code: 0,
  });
  expect(readFileSync(join(server.data, 'store/log.db'), 'latin1')).toMatch(EITHER_HALF);
  await server.restart();
  expect(await waysThatShowIt()).toEqual([]);

  const [{ id }] = await admin.audit.listWithholdings();
  await admin.audit.liftWithholding(id);
  await scene.session.until(({ drafts }) => drafts[0]?.text === `Again: ${SECRET}`);
  expect(JSON.stringify(await all(admin.readStream('withholding-list')))).toContain('"secret":"[withheld]"');
});

it('hides what a title, a draft or a split line holds of a secret, and says how many places matched', async () => {
  const { id, owner, session } = scene;
  const key = 'tok-Hq83LmZp0TxR5vNc71WdKsYb94GfJe62';
  await owner.updateConversation(id, { title: `Use ${key.slice(0, 20)}…` });
  const drafts = [
    await session.createDraft(`Try ${key.slice(0, -1)}`),
    await session.createDraft(`${'. '.repeat(5000)}${key.slice(0, -2)}`),
  ];
  const run = owner.report({ capability: 'build', title: 'Build' });
  run.log(`${'.'.repeat(1980)}${key}`);
  await run.complete();

  const withhold = (secret) => decklog(environmentOf(stage, stage.admin), ['withhold', '--json'], secret);
  const [found, mistyped] = [await withhold(key), await withhold('nowhere-to-be-found')];
  expect(JSON.parse(found.stdout)).toMatchObject({ places: 4, complete: true });
  expect(found.stderr).toContain('It matched 4 places.');
  expect(mistyped.stderr).toContain('It matched 0 places.');
  const served = JSON.stringify([
    await readings(),
    await Promise.all(drafts.map((draft) => owner.getRecord(id, 'draft', draft.id))),
    await all(stage.admin.audit.exportStream(id)),
    await stage.admin.audit.replay(id),
    await owner.listExecutionEvents(run.id),
    await all(owner.readExecution(run.id)),
  ]);
  expect(served).not.toMatch(/Hq83|vNc71|GfJe/);
});

it('masks only content, when lines of the secret are words and names that Decklog uses', async () => {
  const { id, owner } = scene;
  const { publicKey } = await owner.audit.getKey();
  await owner.updateConversation(id, { title: 'List executions' });
  const words = [
    'executions',
    'conversation',
    'assistant',
    'revision',
    'workspace',
    'succeeded',
    'withheld-x',
  ];
  const read = async () => [
    await owner.listExecutions(),
    await owner.listGrants(id),
    (await owner.getPage(id)).entries,
  ];
  const before = await read();
  await stage.admin.audit.withhold([...words, owner.id, new Date().toISOString().slice(0, 10)].join('\n'));

  const withoutTitles = (value) =>
    JSON.parse(JSON.stringify(value, (key, item) => (key === 'title' ? undefined : item)));
  expect(withoutTitles(await read())).toEqual(withoutTitles(before));
  expect((await owner.getConversation(id)).title).toBe('List [withheld]');
  expect(await decklog(environmentOf(stage, owner), ['executions', 'list'])).toMatchObject({ code: 0 });
  await scene.session.until(({ status }) => status === 'live');
  await finishTurn(scene.session, stage.model.prompt(say('Fine.')));
  const exported = await all(stage.admin.audit.exportStream(id));
  expect(brokenRule(exported.map((line) => JSON.stringify(line)).join('\n'), publicKey)).toBeNull();
  expect((await all(stage.admin.audit.entriesAsCsv())).join('')).toContain('at,actor,action,workspace,');
});
