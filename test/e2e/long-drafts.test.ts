import { midSpeech } from './scenes.js';
import { Stage } from '../support/stage.js';
import { RawSocket } from '../support/validated-client.js';
import { eventsIn, logPathOf } from '../compatibility/log/log-file.js';

const stage = new Stage();
const pasted = (length: number) =>
  Array.from({ length: length / 10 }, (_, line) => `${line}`.padStart(9, '.')).join('\n');
const bytesOfLog = () => JSON.stringify(eventsIn(logPathOf(stage.server))).length;
let scene;

beforeAll(async () => void (scene = await stage.conversation('claude-code')));

it.each([
  [200_000, 1_000_000],
  [8000, 200_000],
])('logs what changed, through 50 saves of a draft of %d characters', async (length, limit) => {
  const { id, owner, session } = scene;
  const before = bytesOfLog();
  let text = pasted(length);
  let draft = await session.createDraft(text);
  for (let save = 0; save < 50; save += 1) {
    text = save % 3 === 0 ? `Look at this, ${save}. ${text}` : `${text} And then consider 😀 number ${save}.`;
    draft = await session.updateDraft(draft, text);
    expect(draft.text === text).toBe(true);
  }
  expect(bytesOfLog() - before).toBeLessThan(limit);

  const socket = await RawSocket.open({ url: stage.server.url, token: owner.token });
  socket.send('attach', { conversation: id, after: 0 });
  await socket.next('attached');
  socket.close();
  expect(JSON.stringify(socket.log.frames).length).toBeLessThan(1_000_000);
});

it('logs what changed in each edit of a waiting prompt, and gives the agent the last one whole', async () => {
  const { session } = scene;
  const { release } = await midSpeech(stage, session);
  const prompt = stage.model.prompt();
  let text = `${prompt} ${pasted(100_000)}`;
  const sent = await session.send(text);
  const before = bytesOfLog();
  let { item } = sent;
  for (let edit = 0; edit < 10; edit += 1) item = await session.editQueued(item, (text += ` Edit ${edit}.`));
  expect(bytesOfLog() - before).toBeLessThan(100_000);

  release();
  await sent.ended;
  expect(stage.model.requestsFor(prompt)[0].prompt.includes(text)).toBe(true);
});

it('shows no part of a withheld secret that was typed across saves', async () => {
  const { id, session } = scene;
  let draft = await session.createDraft(`${pasted(9000)} `);
  for (const part of ['QZXKWVJ-', 'PMGYTRB-']) draft = await session.updateDraft(draft, draft.text + part);
  await session.updateDraft(draft, `${draft.text} is the key.`);
  await stage.admin.audit.withhold('.899 QZXKWVJ-PMGYTRB-');

  for await (const line of stage.admin.readStream(`conversation-${id}`))
    expect(JSON.stringify(line)).not.toMatch(/QZXKWVJ|PMGYTRB/);
});
