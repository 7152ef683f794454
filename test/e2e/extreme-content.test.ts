import { sha256 } from '../../libs/contracts/digest.js';
import { MAX_TEXT_CHARACTERS } from '../../libs/contracts/index.js';
import { describeOnHarness } from '../support/harnesses.js';
import { usualOrAll } from '../support/matrix.js';
import { shell } from '../support/scripted-model.js';
import { LOG_ADAPTERS, said, Stage } from '../support/stage.js';
import { expectRefusal, finishTurn } from './scenes.js';
import { configWithStandIn } from './stand-in/seats.js';

// Megabytes are compared by digest, so that a failure stays readable.
const digests = (texts) => texts.map((text) => sha256(text));

async function readBack(person, conversation) {
  const session = await person.attach(conversation);
  while (await session.loadOlder());
  return session;
}

async function approvedTurn(session, prompt) {
  const sent = await session.send(prompt);
  await session.approve(await session.until(({ approvals }) => approvals[0]));
  expect((await sent.ended).state).toBe('finished');
}

describe.each(usualOrAll('eventstore', LOG_ADAPTERS))('on %s', (log) => {
  const stage = new Stage({ log, config: configWithStandIn() });

  it('a wrong offset, size, digest or revision is refused by name, and the upload goes on', async () => {
    const { id, owner, session } = await stage.conversation('stand-in');
    const uploadIn = async (command) =>
      (await session.request(command)).records.find(({ kind }) => kind === 'upload');
    const begin = {
      operation: 'begin-upload',
      filename: 'a.txt',
      mimeType: 'text/plain',
      size: 6,
      digest: sha256('abcdef'),
    };
    const append = ({ id, revision }, offset, text) => ({
      operation: 'append-upload',
      upload: id,
      revision,
      offset,
      dataBase64: btoa(text),
    });
    const complete = ({ id, revision }) => ({ operation: 'complete-upload', upload: id, revision });

    const empty = await uploadIn(begin);
    const half = await uploadIn(append(empty, 0, 'abc'));
    for (const [command, reason] of [
      [append(half, 0, 'XXX'), 'offset-mismatch'],
      [append(half, 4, 'XX'), 'offset-mismatch'],
      [append(half, 3, 'XXXX'), 'size-exceeded'],
      [append(empty, 3, 'XXX'), 'stale-revision'],
      [complete(half), 'upload-incomplete'],
    ])
      await expectRefusal(session.request(command), reason);
    await expectRefusal(session.send('kept', { attachments: [half] }), 'upload-incomplete');
    await uploadIn(complete(await uploadIn(append(half, 3, 'def'))));
    expect(Buffer.from(await owner.getAttachment(id, half.id)).toString()).toBe('abcdef');

    const wrong = await uploadIn(append(await uploadIn(begin), 0, 'abcdeX'));
    await expectRefusal(session.request(complete(wrong)), 'digest-mismatch');
    await session.until(({ uploads }) => uploads.length === 1);
    await expect(owner.getAttachment(id, wrong.id)).rejects.toMatchObject({ code: 'not_found' });
    expect(session.state).toMatchObject({
      drafts: [{ text: 'kept' }],
      uploads: [{ id: half.id, state: 'staged' }],
    });
  });

  it('a tool result of 5 MB passes whole, live and in pages', async () => {
    const { id, owner, session } = await stage.conversation('stand-in');
    const [unit, times] = ['é😀"\\\u0001x', 500_000];
    await approvedTurn(session, `return-repeated ${times} ${unit}`);

    const expected = digests([unit.repeat(times)]);
    expect(Buffer.byteLength(unit) * times).toBe(5_000_000);
    expect(digests(said(session, 'tool'))).toEqual(expected);
    expect(digests(said(await readBack(owner, id), 'tool'))).toEqual(expected);
  });

  describeOnHarness('claude-code', 'a real agent', (harness) => {
    let id, owner, session;
    beforeAll(async () => ({ id, owner, session } = await stage.conversation(harness)));

    it('shortens 5 MB of output itself, and all that the model got of it is kept', async () => {
      const prompt = stage.model.prompt(shell('yes "a line of output 😀" | head -c 5000000'));
      await approvedTurn(session, prompt);
      const [result] = said(await readBack(owner, id), 'tool');
      expect(result).toContain('a line of output 😀');
      expect(stage.model.requestsFor(prompt)[1].toolResults[0]).toContain(result);
    });

    it('gets the longest draft of emoji, which is created and listed whole, while one more is refused', async () => {
      const text = '😀'.repeat(MAX_TEXT_CHARACTERS);
      const draft = await session.createDraft(text);
      await expect(session.updateDraft(draft, `${text}😀`)).rejects.toMatchObject({
        code: 'invalid_input',
        message: expect.stringContaining(String(MAX_TEXT_CHARACTERS)),
      });
      const { records } = await session.request({ operation: 'list-drafts', cursor: null, limit: 10 });
      expect(digests(records[0].drafts.map((listed) => listed.text))).toEqual(digests([text]));

      expect((await (await session.sendDraft(draft)).ended).state).toBe('finished');
      expect(stage.model.requestsFor(text).map((request) => request.harness)).toContain(harness);
      expect(sha256(said(await readBack(owner, id), 'user').at(-1))).toBe(sha256(text));
      await finishTurn(session, 'and on');
    });
  });
});
