import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { FileImporter } from '../../apps/cli/import/file-importer.js';
import { DecklogError } from '../../libs/client/index.js';
import { WITHHELD } from '../../libs/contracts/index.js';
import { describeEachHarness } from '../support/harnesses.js';
import { say } from '../support/scripted-model.js';
import { LOG_ADAPTERS, said, Stage } from '../support/stage.js';
import { decklog, environmentOf } from '../terminal/command-line.js';
import { History, PIXEL, START } from './histories.js';
import { entriesOf, linesOf } from './read-back.js';

function save(stage, name, text) {
  const file = join(stage.server.home, name);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text);
  return file;
}

function send(stage, imports, history, text = history.text) {
  const file = save(stage, `${history.session}.jsonl`, text);
  return new FileImporter(imports).import({ file, isNamed: true }, () => undefined);
}

/** Long enough to be split into several entries, and to be left out of the native copy. */
const LISTING = `a.txt\n${'"é😀" \\ '.repeat(40_000)}z.txt`;

function forked(harness, listing = 'a.txt') {
  const history = new History(harness);
  history
    .prompt('The password is swordfish')
    .reply('Noted.', history.call('toolu_1', 'ls'))
    .result('toolu_1', listing)
    .reply('One file.');
  const fork = history.tip;
  return history
    .prompt('Paint it red')
    .reply('It is red.')
    .from(fork)
    .prompt('Paint it blue')
    .reply('It is blue.');
}

describe.each(LOG_ADAPTERS)('an import on %s', (log) => {
  const stage = new Stage({ log });

  it('goes on from wherever it was cut off, with nothing lost or doubled', async () => {
    const owner = await stage.person();
    const history = new History('claude-code').prompt('go');
    const texts = ['a', 'b', 'c'].map((letter) => letter.repeat(600_000));
    history.reply(texts[0], texts[1]).prompt([history.image()]).reply(texts[2]);
    let allowed = 0;
    const flaky = Object.create(owner.imports);
    flaky.addBatch = (...args) =>
      allowed-- > 0
        ? owner.imports.addBatch(...args)
        : Promise.reject(new DecklogError('unavailable', 'Cut'));
    let [sent, tries] = [undefined, 0];
    for (; !sent; tries += 1) {
      allowed = 1;
      sent = await send(stage, flaky, history).catch((error) => expect(error.message).toBe('Cut'));
    }
    const blocks = (await entriesOf(owner, sent.conversation)).flatMap(({ content }) => content);
    expect([tries, sent.warnings]).toEqual([3, []]);
    expect(blocks.map(({ text = '' }) => text).join('') === `go${texts.join('')}`).toBe(true);
    const image = await owner.getAttachment(
      sent.conversation,
      blocks.find(({ attachment }) => attachment).attachment,
    );
    expect(Buffer.from(image).toString('base64')).toBe(PIXEL);
  });

  if (log === 'sqlite') onOneLog(stage);
});

function onOneLog(stage) {
  it('reads the usual folders, links subagents, and reports what it could not read', async () => {
    const owner = await stage.person();
    const parent = new History('claude-code').prompt('Delegate');
    const subagent = new History('claude-code', {
      isSidechain: true,
      agentId: 'a1',
      sessionId: parent.session,
    }).prompt('Look');
    const files = [
      save(
        stage,
        '.pi/agent/sessions/work/one.jsonl',
        `${new History('pi').prompt('Hello').text}{"type":"mess`,
      ),
      save(stage, `.claude/projects/work/${parent.session}.jsonl`, parent.text),
      save(stage, `.claude/projects/work/${parent.session}/subagents/agent-a1.jsonl`, subagent.text),
    ];
    const env = environmentOf(stage, owner);
    const { code, stdout } = await decklog(env, ['import', '--json']);
    const results = JSON.parse(stdout);
    const warnings = [[{ line: 3, message: expect.stringContaining('cut short') }], [], []];
    expect([code, results]).toEqual([
      0,
      files.map((file, index) => ({
        file,
        conversation: expect.any(String),
        entries: 1,
        warnings: warnings[index],
      })),
    ]);
    const [, { conversation }, child] = results;
    const outline = JSON.parse((await decklog(env, ['outline', '--json', conversation])).stdout);
    expect(outline.subagents).toEqual([{ conversation: child.conversation, title: 'Subagent: Look' }]);
    expect((await owner.imports.outline(child.conversation)).parent).toEqual({
      conversation,
      title: 'Delegate',
    });
    const { person: guest } = await stage.join(conversation, ['observe']);
    expect((await guest.imports.outline(conversation)).subagents).toEqual([]);

    const mixed = await decklog(env, ['import', save(stage, 'notes.txt', 'milk\n'), files[1]]);
    expect(mixed).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('notes.txt: It is not a pi or Claude Code history'),
    });
    expect(mixed.stdout.match(/1 entry \(0 new\)/g)).toHaveLength(2);
  });

  it('names the damage in a file that has no message left', async () => {
    const history = new History('pi').prompt('Hello');
    expect(await send(stage, stage.admin.imports, history, history.text.slice(0, -9))).toMatchObject({
      conversation: null,
      warnings: [{ line: null }, { line: 2 }],
    });
  });

  it('is read-only, private, and paged by branch', async () => {
    const [owner, other] = [await stage.person(), await stage.person()];
    const history = forked('pi');
    const { conversation: id } = await send(stage, owner.imports, history);
    expect(await owner.getConversation(id)).toMatchObject({
      readOnly: true,
      branch: 'branch-1',
      conversationCreatedAt: new Date(START).toISOString(),
    });
    const [red, blue] = [await entriesOf(owner, id, 'main', 1), await entriesOf(owner, id, undefined, 1)];
    expect(red.slice(0, 4)).toEqual(blue.slice(0, 4));
    expect(linesOf([...red.slice(4), ...blue.slice(4)])).toEqual([
      'user: Paint it red',
      'assistant: It is red.',
      'user: Paint it blue',
      'assistant: It is blue.',
    ]);
    expect(blue.slice(1).map(({ parent }) => parent)).toEqual(blue.slice(0, -1).map((entry) => entry.id));
    await expect(owner.getPage(id, { branch: 'nowhere' })).rejects.toMatchObject({ code: 'not_found' });
    const { nextCursor: cursor } = await owner.getPage(id, { limit: 1 });
    await expect(owner.getPage(id, { branch: 'main', cursor })).rejects.toMatchObject({
      code: 'cursor-foreign',
    });

    const session = await owner.attach(id);
    await expect(session.createDraft('more')).rejects.toMatchObject({ reasonCode: 'read-only' });
    await session.showBranch('main');
    expect(said(session, 'user').at(-1)).toBe('Paint it red');
    expect((await owner.listExecutions()).executions).toEqual([]);

    await expect(other.getPage(id)).rejects.toMatchObject({ code: 'not_found' });
    await expect(
      other.imports.storeChunk(id, 'a'.repeat(64), { offset: 0, base64: 'AA==' }),
    ).rejects.toMatchObject({ code: 'not_found' });
    expect((await send(stage, other.imports, history)).conversation).not.toBe(id);
  });

  it('adds only what is new, and gives a rewritten file a new epoch', async () => {
    const owner = await stage.person();
    const history = new History('claude-code').prompt('one').reply('two', 'three');
    const { conversation: id, warnings } = await send(
      stage,
      owner.imports,
      history,
      history.text.slice(0, -20),
    );
    expect(warnings).toMatchObject([{ line: 3 }]);
    const session = await owner.attach(id);
    const first = await owner.getPage(id, { limit: 1 });
    expect(await send(stage, owner.imports, history)).toMatchObject({
      conversation: id,
      entries: 3,
      added: 1,
      warnings: [],
    });
    expect(await send(stage, owner.imports, history, history.text.replaceAll('\n', '\r\n'))).toMatchObject({
      added: 0,
    });
    await send(stage, owner.imports, history.row({ type: 'custom-title', customTitle: 'Counting' }));
    expect((await owner.getConversation(id)).title).toBe('Counting');
    expect((await owner.getPage(id)).sourceEpoch).toBe(first.sourceEpoch);

    await send(stage, owner.imports, history, history.text.replace('"one"', '"uno"'));
    const page = await owner.getPage(id);
    expect(linesOf(page.entries)).toEqual(['user: uno', 'assistant: two|three']);
    expect(page.sourceEpoch).not.toBe(first.sourceEpoch);
    await expect(owner.getPage(id, { cursor: first.nextCursor })).rejects.toMatchObject({
      code: 'cursor-expired',
    });
    await session.until(() => said(session, 'user').join() === 'uno');
  });

  describeEachHarness('continuing', (harness) => {
    it('gives the agent the chosen branch, and leaves the file alone', async () => {
      const owner = await stage.person();
      const history = forked(harness, LISTING);
      await send(stage, owner.imports, history, history.text.replaceAll('z.txt', 'y.txt'));
      const { conversation: id, file } = await send(stage, owner.imports, history);
      const session = await owner.attach(id);
      const wrongSeat = { seat: harness === 'pi' ? 'claude-code' : 'pi', workspace: 'main' };
      await expect(owner.imports.continue(id, wrongSeat)).rejects.toMatchObject({ code: 'refused' });

      const { stdout } = await decklog(environmentOf(stage, owner), [
        'continue',
        id,
        '--branch',
        'main',
        '--json',
      ]);
      expect(JSON.parse(stdout)).toMatchObject({
        readOnly: false,
        availability: 'available',
        branch: 'main',
      });
      await session.until(({ status, binding }) => status === 'live' && binding?.state === 'active');
      await session.takeOver();
      const prompt = stage.model.prompt(say('Still red.'));
      expect(await (await session.send(prompt)).ended).toMatchObject({ state: 'finished' });
      const seen = JSON.stringify(stage.model.requestsFor(prompt)[0].body.messages);
      expect(
        ['swordfish', JSON.stringify(LISTING), 'It is red.', 'blue'].map((text) => seen.includes(text)),
      ).toEqual([true, true, true, false]);
      expect(said(session, 'assistant').slice(-2)).toEqual(['It is red.', 'Still red.']);
      expect(linesOf(await entriesOf(owner, id, 'branch-1')).at(-1)).toBe('assistant: It is blue.');
      expect(readFileSync(file, 'utf8')).toBe(history.text);

      expect(await send(stage, owner.imports, history)).toMatchObject({ conversation: id, added: 0 });
      const grown = await send(stage, owner.imports, history.prompt('Meanwhile, outside'));
      expect(grown).toMatchObject({ conversation: expect.not.stringContaining(id), entries: 13 });
      expect(await send(stage, owner.imports, history)).toMatchObject({
        conversation: grown.conversation,
        added: 0,
      });
    });
  });

  it('shows a withheld secret neither in pages nor in the packed copy', async () => {
    const secret = 'hunter2-hunter2-hunter2';
    const { conversation: id } = await send(
      stage,
      stage.admin.imports,
      new History('pi').prompt(`Use ${secret}`),
    );
    await stage.admin.audit.withhold(secret);
    expect(JSON.stringify(await stage.admin.getPage(id))).not.toContain(secret);
    const chunks = [];
    for await (const { data } of stage.admin.readStream(`conversation-${id}`))
      if (data.blob)
        for await (const chunk of stage.admin.readStream(`blob-${data.blob}`)) chunks.push(chunk.data.base64);
    expect(chunks).toEqual([WITHHELD]);
  });
}
