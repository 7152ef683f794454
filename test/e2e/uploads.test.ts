import { randomBytes } from 'node:crypto';
import { sha256 } from '../../libs/contracts/digest.js';
import { MAX_ATTACHMENTS, MAX_UPLOAD_BYTES } from '../../libs/contracts/index.js';
import { describeOnHarness } from '../support/harnesses.js';
import { readFile, shell } from '../support/scripted-model.js';
import { said, Stage } from '../support/stage.js';
import { until } from '../support/until.js';
import { finishTurn, overLossyLink, textFile } from './scenes.js';

const PIXEL =
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==';

const stage = new Stage();

const binary = (size) => ({
  filename: 'data.bin',
  mimeType: 'application/octet-stream',
  bytes: randomBytes(size),
});
const pathsNamedIn = (prompt) =>
  [...stage.model.requestsFor(prompt)[0].prompt.matchAll(/ is at (\S+)/g)].map(([, path]) => path);

describeOnHarness('claude-code', 'attachments', (harness) => {
  it('reach the model as an image and the agent as a file, and observers can download them', async () => {
    const { id, owner, session } = await stage.conversation(harness);
    const { person: viewer } = await stage.join(id, ['observe']);
    const files = [
      { filename: 'dot.png', mimeType: 'image/png', bytes: Buffer.from(PIXEL, 'base64') },
      textFile('../"naïve" notes 😀.txt', 'attached words'),
    ];
    const attachments = await Promise.all(files.map((file) => session.upload(file)));
    const prompt = stage.model.prompt();
    await finishTurn(session, prompt, { attachments });

    expect(stage.model.requestsFor(prompt)[0].images).toEqual([{ mimeType: 'image/png', data: PIXEL }]);
    const states = owner.log
      .records('upload')
      .filter((upload) => upload.id === attachments[0].id)
      .map(({ state }) => state);
    expect([...new Set(states)]).toEqual(['receiving', 'staged', 'transferring', 'delivered', 'sent']);
    await finishTurn(session, stage.model.prompt(readFile(pathsNamedIn(prompt)[1])));
    expect(said(session, 'tool')).toEqual([expect.stringContaining('attached words')]);

    const [{ content }] = (await viewer.getPage(id)).entries;
    const downloads = await Promise.all(
      content.slice(1).map(({ attachment }) => viewer.getAttachment(id, attachment)),
    );
    expect(downloads.map((bytes) => Buffer.from(bytes))).toEqual(files.map(({ bytes }) => bytes));
  });
});

describe('an upload', () => {
  it('of 20 MiB goes on after a cut and reaches the agent whole, and one byte more is refused', async () => {
    const { id, link, session, client } = await overLossyLink(stage, 'claude-code');
    const file = binary(MAX_UPLOAD_BYTES);
    const uploading = session.upload(file, {
      onProgress: ({ receivedBytes, size }) => receivedBytes === size / 2 && link.lose('to-client'),
    });
    await until(() => link.lostBytes > 0);
    link.cut();
    const prompt = stage.model.prompt();
    const upload = await uploading;
    await finishTurn(session, prompt, { attachments: [upload] });

    const sent = await session.send(stage.model.prompt(shell(`env sha256sum ${pathsNamedIn(prompt)[0]}`)));
    await session.approve(await session.until(({ approvals }) => approvals[0]));
    await sent.ended;
    expect(said(session, 'tool')[0]).toContain(sha256(file.bytes));
    expect(sha256(await client.getAttachment(id, upload.id))).toBe(sha256(file.bytes));

    await expect(session.upload(binary(MAX_UPLOAD_BYTES + 1))).rejects.toMatchObject({ code: 'too_large' });
    const { filename, mimeType, size, digest } = upload;
    await expect(
      session.request({ operation: 'begin-upload', filename, mimeType, digest, size: size + 1 }),
    ).rejects.toMatchObject({ code: 'invalid_input', message: expect.stringContaining('size') });
  });

  it('is one of at most ten in a message, and an eleventh loses neither text nor files', async () => {
    const { session } = await stage.conversation('claude-code');
    const files = Array.from({ length: MAX_ATTACHMENTS + 1 }, (_, n) =>
      textFile('same-name.txt', `file ${n}`),
    );
    const uploads = await Promise.all(files.map((file) => session.upload(file)));
    const prompt = stage.model.prompt();

    await expect(session.send(prompt, { attachments: uploads })).rejects.toMatchObject({
      code: 'invalid_input',
      message: expect.stringContaining('attachments'),
    });
    const draft = await session.updateDraft(session.state.drafts[0], prompt, {
      attachments: uploads.slice(1),
    });
    expect((await (await session.sendDraft(draft)).ended).state).toBe('finished');
    expect(new Set(pathsNamedIn(prompt)).size).toBe(MAX_ATTACHMENTS);
    expect(session.state.uploads).toEqual([uploads[0]]);
  });

  it('goes on from its offset on another device, after a kill of the server', async () => {
    const { id, owner, session } = await stage.conversation('claude-code');
    const file = binary(1_000_000);
    const leaving = new AbortController();
    const onProgress = ({ receivedBytes }) => receivedBytes > 0 && leaving.abort();
    await expect(session.upload(file, { signal: leaving.signal, onProgress })).rejects.toMatchObject({
      name: 'AbortError',
    });
    const [begun] = session.state.uploads;
    await stage.server.kill();
    await stage.server.restart();

    const offsets = [];
    const upload = await (
      await owner.attach(id)
    ).upload(file, { onProgress: ({ receivedBytes }) => offsets.push(receivedBytes) });
    expect([upload.id, upload.state, offsets[0]]).toEqual([begun.id, 'staged', begun.receivedBytes]);
    expect(sha256(await owner.getAttachment(id, upload.id))).toBe(sha256(file.bytes));
  });
});
