import { StopResult, TurnResult } from '../../libs/contracts/routes/turns.js';
import { requireValid } from '../../libs/contracts/validation.js';
import { hold, say, shell } from '../support/scripted-model.js';
import { said, Stage, type Person } from '../support/stage.js';

const stage = new Stage();
let owner: Person, id: string;

const post = async (
  route: string,
  body: object,
  { as = owner, wait = 0, headers = {}, approval = '' } = {},
) =>
  as.request(
    `POST conversations/:id/${route}` as never,
    {
      params: { id, approval },
      query: route.includes('prompts') || approval ? { wait } : {},
      body,
      headers,
    } as never,
  ) as Promise<TurnResult & StopResult>;
const prompt = (text: string, options = {}) => post('prompts', { text }, { wait: 60, ...options });

/** The events up to the first that `isLast` picks, each with the id that a browser would then send. */
async function events(isLast: (frame) => boolean, lastEventId = '', as = owner) {
  const headers = { 'last-event-id': lastEventId };
  const { body } = await as.requestRaw('GET conversations/:id/events', { params: { id }, headers });
  return async () => {
    const seen = [];
    let rest = '';
    for await (const text of body.pipeThrough(new TextDecoderStream())) {
      const blocks = (rest + text).split('\n\n');
      rest = blocks.pop();
      for (const block of blocks) {
        lastEventId = /^id: (.*)/.exec(block)?.[1] ?? lastEventId;
        seen.push({ id: lastEventId, ...JSON.parse(/^data: (.*)/m.exec(block)[1]) });
        if (isLast(seen.at(-1))) return seen;
      }
    }
    return seen;
  };
}

beforeAll(async () => {
  owner = await stage.person();
  ({ conversation: id } = await owner.createConversation({ seat: 'claude-code', workspace: 'main' }));
});

it('answers a prompt once for its key, also when repeats race, and refuses the key for another text', async () => {
  const text = stage.model.prompt(say('Forty-two.'));
  const headers = { 'idempotency-key': 'first' };
  const [first, ...repeats] = await Promise.all([1, 2, 3].map(() => prompt(text, { headers })));
  expect(requireValid(TurnResult, first, 'answer')).toMatchObject({
    state: 'finished',
    answer: 'Forty-two.',
    approval: null,
  });
  await stage.server.restart();
  for (const repeat of [...repeats, await prompt(text, { headers })])
    expect(repeat).toMatchObject({ request: first.request, answer: 'Forty-two.' });
  expect(stage.model.deliveries(text)).toBe(1);
  await expect(prompt('Another', { headers })).rejects.toMatchObject({ code: 'conflict' });
});

it('starts a stopped agent only if asked to', async () => {
  await expect(prompt('Hello')).rejects.toMatchObject({
    code: 'refused',
    suggestion: expect.stringContaining('resume'),
    reasonCode: 'already-stopped',
  });
  expect(await post('prompts', { text: 'Hello', resume: true }, { wait: 60 })).toMatchObject({
    state: 'finished',
  });
});

it("queues prompts behind each other, and leaves control with the same person's socket", async () => {
  const session = await owner.attach(id);
  await session.takeOver();
  const paused = hold();
  const texts = [stage.model.prompt(say('A', paused)), 'Second', 'Third'];
  for (const text of texts) expect(await prompt(text, { wait: 0 })).toMatchObject({ answer: '' });
  paused.release();
  expect(
    await owner.request('GET conversations/:id/turn', { params: { id }, query: { wait: 60 } }),
  ).toMatchObject({ state: 'finished' });
  await session.until(() => said(session, 'user').at(-1) === 'Third');
  expect(said(session, 'user').slice(-3)).toEqual(texts);
  expect(session.state.view.controlMode).toBe('controller');
  session.close();
});

it('gives the approval that waits, which only its digest answers, and takes control only if told to', async () => {
  const { approval } = await prompt(stage.model.prompt(shell('touch x'), say('Touched.')));
  const { person: other } = await stage.join(id);
  const answer = (body: object, as = other) =>
    post(
      'approvals/:approval',
      { allow: true, intentDigest: approval.intentDigest, ...body },
      { as, wait: 60, approval: approval.id },
    );
  await expect(answer({ takeOver: true, intentDigest: '0'.repeat(64) })).rejects.toMatchObject({
    code: 'conflict',
  });
  await expect(answer({})).rejects.toMatchObject({
    code: 'forbidden',
    message: `${owner.id} has control of this conversation.`,
    reasonCode: 'not-controller',
  });
  const { token } = await owner.createToken(owner.id, { scope: 'no-approve' });
  await expect(answer({}, stage.signedInAs(owner.id, token))).rejects.toMatchObject({ code: 'forbidden' });
  expect(await answer({ takeOver: true })).toMatchObject({ state: 'finished', answer: 'Touched.' });
  await expect(answer({})).rejects.toMatchObject({ code: 'conflict' });
  await post('prompts', { text: 'Mine again', takeOver: true }, { wait: 60 });
});

it('streams events that go on after the last id with no gap or repeat, masked, and ends with the grant', async () => {
  await stage.admin.audit.withhold('a-withheld-secret');
  const paused = hold();
  const isChat = ({ data }) => data.kind === 'event';
  const head = await events((frame) => JSON.stringify(frame).includes('Early'));
  await prompt(stage.model.prompt(say('Early ', paused, 'late a-withheld-secret.')), { wait: 0 });
  const before = await head();
  paused.release();
  const after = await (
    await events(({ data }) => data.type === 'message-end' && data.role === 'assistant', before.at(-1).id)
  )();
  const sequences = [...before, ...after].filter(isChat).map(({ data }) => data.sequence);
  expect(sequences).toEqual(sequences.map((_, index) => sequences[0] + index));
  expect(JSON.stringify(after)).toMatch(/^(?!.*a-withheld-secret).*late /);
  await expect(events(() => true, 'nonsense')).rejects.toMatchObject({ code: 'cursor-invalid' });
  await expect(events(() => true, 'other:1')).rejects.toMatchObject({ code: 'cursor-foreign' });

  const { person, grant } = await stage.join(id, ['observe']);
  const watched = await events(() => false, '', person);
  await owner.revokeGrant(id, grant.id);
  expect((await watched()).at(-1)).toMatchObject({ event: 'detached', data: { reason: 'revoked' } });
});

it('interrupts and stops, each with its proof', async () => {
  await owner.request('GET conversations/:id/turn', { params: { id }, query: { wait: 60 } });
  expect(await post('interrupt', {})).toMatchObject({ stop: null, status: { state: 'idle' } });
  const paused = hold();
  await prompt(stage.model.prompt(say('A', paused)), { wait: 0 });
  await paused.reached;
  expect(await post('interrupt', {})).toMatchObject({
    stop: { state: 'turn-interrupted' },
    turnProof: { turnState: 'interrupted' },
  });
  for (let asked = 0; asked < 2; asked += 1)
    expect(requireValid(StopResult, await post('stop', {}), 'answer')).toMatchObject({
      stop: { state: 'stopped' },
      cohortProof: { membershipComplete: true },
    });
});
