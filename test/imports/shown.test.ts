import { Readable } from 'node:stream';
import { BatchSender } from '../../apps/cli/import/batch-sender.js';
import { sendHistory } from '../../apps/cli/import/file-importer.js';
import { entriesOf as entriesIn } from '../../libs/agent-host/history/entries.js';
import { HistoryReader, RowTally } from '../../libs/agent-host/history/history-reader.js';
import { survey } from '../../libs/agent-host/history/records.js';
import { say } from '../support/scripted-model.js';
import { Stage } from '../support/stage.js';
import { History } from './histories.js';
import { entriesOf, linesOf } from './read-back.js';

const chunks = (text) => Readable.from([Buffer.from(text)]);
const tag = (name, body) => `<${name}>${body}</${name}>`;
const block = (text) => ({ type: 'text', text });
const claude = () => new History('claude-code');
const NEWS = tag(
  'task-notification',
  `\n${tag('task-id', 'b7')}\n${tag('summary', 'Build &amp; test ended')}\n`,
);
const COST = `${tag('command-name', '/cost')}\n  ${tag('command-message', 'cost')}\n  ${tag('command-args', '')}`;

async function read({ text }) {
  const reader = new HistoryReader(await survey('history.jsonl', chunks(text)));
  const rows = await Readable.from(reader.rows(chunks(text))).toArray();
  const entries = rows.flatMap((row) => entriesIn([row], () => undefined).entries);
  return { lines: linesOf(entries), title: reader.title, copied: rows.length };
}

it.each([
  [NEWS, { origin: { kind: 'task-notification' } }, ['notice: Build & test ended']],
  [`${NEWS}\nRead the output file.`, {}, ['notice: Build & test ended']],
  [NEWS, { origin: { kind: 'human' } }, [`user: ${NEWS}`]],
  ['Carry on.', { origin: { kind: 'auto-continuation' } }, ['notice: Carry on.']],
  ['<teammate-message teammate_id="qa">\nAll green\n</teammate-message>', {}, ['notice: All green']],
  ['<channel source="ci">Red</channel>', { isMeta: true, origin: { kind: 'channel' } }, ['notice: Red']],
  [COST, {}, ['notice: /cost']],
  [
    tag('command-message', 'fix') + tag('command-name', '/fix') + tag('command-args', '12'),
    {},
    ['user: /fix 12'],
  ],
  [tag('local-command-stdout', '\x1b[1m$0.10\x1b[22m'), {}, ['notice: $0.10']],
  [tag('local-command-stdout', '(no content)'), {}, []],
  [tag('local-command-caveat', 'Do not answer these.'), { isMeta: true }, []],
  ['The whole text of a skill.', { isMeta: true }, []],
  [tag('bash-input', 'ls'), {}, ['user: ! ls']],
  [tag('bash-stdout', 'a &lt; b') + tag('bash-stderr', ''), {}, ['notice: a < b']],
  [tag('user-memory-input', 'Use tabs'), {}, ['user: # Use tabs']],
  ['[Request interrupted by user]', {}, ['notice: [Request interrupted by user]']],
  [[block(tag('ide_opened_file', 'a.ts')), block('Why?'), block('How?')], {}, ['user: Why?|How?']],
  [`${tag('system-reminder', 'Plan first.')}\nGo`, {}, ['user: Go']],
  ['See\n<pasted_content id="a1">\nthis\n</pasted_content id="a1">', {}, ['user: See\nthis']],
  [`What is ${tag('bash-input', 'ls')}?`, {}, [`user: What is ${tag('bash-input', 'ls')}?`]],
  ['<div>Fix this</div>', {}, ['user: <div>Fix this</div>']],
])('shows the user row %j with %j as Claude Code does, and copies it', async (content, fields, lines) => {
  expect(await read(claude().prompt(content, fields))).toMatchObject({ lines, copied: 1 });
});

it("shows Claude Code's other rows as it does, and takes the title from what was typed", async () => {
  const history = claude()
    .prompt(COST)
    .prompt([block(tag('ide_selection', 'x')), block('Explain')])
    .row({
      type: 'attachment',
      attachment: { type: 'queued_command', commandMode: 'task-notification', prompt: NEWS },
    })
    .row({ type: 'system', subtype: 'local_command', content: tag('local-command-stdout', 'Saved') })
    .prompt([
      { type: 'tool_result', tool_use_id: 'a', content: NEWS },
      block('[Request interrupted by user for tool use]'),
    ])
    .reply('No response requested.');
  expect(await read(history)).toMatchObject({
    title: 'Explain',
    lines: [
      'notice: /cost',
      'user: Explain',
      'notice: Build & test ended',
      'notice: Saved',
      `tool: ${NEWS}`,
      'notice: [Request interrupted by user for tool use]',
    ],
  });
});

it('shows skills, hidden messages and cut-off answers as pi does', async () => {
  const history = new History('pi')
    .prompt('<skill name="pdf" location="/s/SKILL.md">\nLong text\n</skill>\n\nRead a.pdf')
    .row({ type: 'custom_message', customType: 'x', content: 'For the model', display: false })
    .row({ type: 'custom_message', customType: 'x', content: 'For all', display: true })
    .row({
      type: 'message',
      message: { role: 'assistant', content: [block('It be')], stopReason: 'length' },
    });
  expect((await read(history)).lines).toEqual([
    'user: /skill:pdf Read a.pdf',
    'notice: For all',
    'assistant: It be',
    expect.stringMatching(/^notice: .*cut off/),
  ]);
});

describe('a file that version 0.1 has imported', () => {
  const stage = new Stage();
  const withMachineRows = () =>
    claude().prompt('Go').reply('Gone.').prompt('Keep this in mind.', { isMeta: true }).prompt(COST);
  const place = { seat: 'claude-code', workspace: 'main' };

  async function importAsBefore(text) {
    const found = await survey('history.jsonl', chunks(text));
    const [reader, tally] = [new HistoryReader(found, true), new RowTally()];
    const standing = () => ({ read: tally.read(), branch: reader.branch, title: reader.title });
    const sender = new BatchSender(
      stage.admin.imports,
      await stage.admin.imports.begin(found.source),
      standing,
    );
    for await (const row of reader.rows(chunks(text))) {
      tally.add(row);
      for (const entry of entriesIn([row], () => undefined).entries) await sender.addEntry(entry);
      await sender.addCopy([row]);
    }
    return sender.finish();
  }
  const importNow = async (text) =>
    sendHistory(stage.admin.imports, await survey('history.jsonl', chunks(text)), () => chunks(text));

  it('is known by the digest that that version gave it', async () => {
    const { text } = withMachineRows();
    const ids = [...new Set(text.match(/[\da-f-]{36}/g))];
    const fixed = ids.reduce((all, id, index) => all.replaceAll(id, `id-${index}`), text);
    expect((await importAsBefore(fixed)).read).toEqual({
      rows: 4,
      digest: '14181f5fa5db962b7b24d7c1880c68211c62dc6fb825cda7f4d247ea21d5d0ba',
    });
  });

  it('is shown anew in the same conversation, once, and its agent still gets the rows that are not shown', async () => {
    const { text } = withMachineRows();
    const { conversation } = await importAsBefore(text);
    expect(await importNow(text)).toMatchObject({
      conversation,
      warnings: [{ message: expect.stringContaining('earlier version') }],
    });
    expect(linesOf(await entriesOf(stage.admin, conversation))).toEqual([
      'user: Go',
      'assistant: Gone.',
      'notice: /cost',
    ]);
    expect(await importNow(text)).toMatchObject({ conversation, added: 0, warnings: [] });

    await stage.admin.imports.continue(conversation, place);
    const session = await stage.admin.attach(conversation);
    await session.until(({ binding }) => binding?.state === 'active');
    await session.takeOver();
    const prompt = stage.model.prompt(say('Yes.'));
    await (
      await session.send(prompt)
    ).ended;
    expect(JSON.stringify(stage.model.requestsFor(prompt)[0].body.messages)).toContain('Keep this in mind.');
  });

  it('is shown anew also where only the words differ, and is left alone where nothing does', async () => {
    const [reworded, plain] = [claude().prompt('Go').prompt(NEWS).text, claude().prompt('Go').text];
    for (const text of [reworded, plain]) await importAsBefore(text);
    expect((await importNow(reworded)).warnings).toHaveLength(1);
    expect(await importNow(plain)).toMatchObject({ added: 0, warnings: [] });
  });

  it('makes no second conversation if it was continued, until the file changes', async () => {
    const history = withMachineRows();
    const { conversation } = await importAsBefore(history.text);
    await stage.admin.imports.continue(conversation, place);
    expect(await importNow(history.text)).toMatchObject({ conversation, added: 0, warnings: [] });
    expect((await importNow(history.prompt('More').text)).conversation).not.toBe(conversation);
  });
});
