import { Readable } from 'node:stream';
import fc from 'fast-check';
import { ImportedEntry } from '../../libs/contracts/imports.js';
import { requireValid } from '../../libs/contracts/validation.js';
import { entriesOf, inReplies } from '../../libs/agent-host/history/entries.js';
import { HistoryReader, RowTally } from '../../libs/agent-host/history/history-reader.js';
import { survey } from '../../libs/agent-host/history/records.js';
import { History, START } from './histories.js';
import { linesOf } from './read-back.js';

const chunks = (text) => Readable.from([Buffer.from(text)]);
const claude = (common?) => new History('claude-code', common);

async function read(text, file = 'history.jsonl') {
  const reader = new HistoryReader(await survey(file, chunks(text)));
  const entries = [];
  for await (const rows of inReplies(reader.rows(chunks(text)), []))
    entries.push(...entriesOf(rows, (problem) => reader.warnings.add(rows[0].line, problem)).entries);
  const { branch, title } = reader;
  const warnings = reader.warnings.list().map(({ line, message }) => `${line}: ${message}`);
  return {
    entries,
    lines: linesOf(entries),
    branches: entries.map((entry) => entry.branch),
    branch,
    title,
    warnings,
  };
}

describe.each(['pi', 'claude-code'])('a history of %s', (harness) => {
  const start = () => new History(harness).prompt('one').reply('two');
  const lines = start().prompt('three').reply('four').text.split('\n').slice(0, -1);
  const all = ['user: one', 'assistant: two', 'user: three', 'assistant: four'];
  const [head, [third, fourth]] = [lines.slice(0, -2).join('\n'), lines.slice(-2)];
  const thirdLine = lines.length - 1;

  it('leaves no trace of a long tool result in the copy, and still tells when it changes', async () => {
    const history = start();
    history.reply(history.call('a', 'env')).result('a', `${'PATH=/bin '.repeat(20)}KEY=red`);
    const copyOf = async (text) => {
      const [reader, tally] = [new HistoryReader(await survey('h.jsonl', chunks(text))), new RowTally()];
      let copy = '';
      for await (const row of reader.rows(chunks(text))) {
        tally.add(row);
        copy += row.copy;
      }
      return { copy, digest: tally.read().digest };
    };
    const [red, blue] = [await copyOf(history.text), await copyOf(history.text.replaceAll('=red', '=blue'))];
    expect(red.copy).toBe(blue.copy);
    expect(red.digest).not.toBe(blue.digest);
  });

  it('gives one message for a reply, and no branch for parallel calls', async () => {
    const history = new History(harness).prompt('go');
    history.reply({ type: 'thinking', thinking: 'hm' }, history.call('a', 'ls'), history.call('b', 'pwd'));
    const { tip } = history;
    const { lines, branches, entries } = await read(
      history.result('a', 'A').from(tip).result('b', 'B').reply('done').text,
    );
    expect(lines).toEqual([
      'user: go',
      'assistant: hm|{"command":"ls"}|{"command":"pwd"}',
      'tool: A',
      'tool: B',
      'assistant: done',
    ]);
    expect(new Set(branches)).toEqual(new Set(['main']));
    expect(entries[0].createdAt).toBe(new Date(START).toISOString());
  });

  it('opens a branch where a turn was left behind, and goes on in the latest', async () => {
    const history = start();
    const fork = history.tip;
    const { branches, branch } = await read(history.prompt('a').reply('b').from(fork).prompt('c').text);
    expect([branches, branch]).toEqual([['main', 'main', 'main', 'main', 'branch-1'], 'branch-1']);
  });

  it('keeps what came before a compaction', async () => {
    const { lines, branches } = await read(start().compaction('in short').prompt('next').text);
    expect(lines.filter((line) => !line.startsWith('notice'))).toEqual([
      ...all.slice(0, 2),
      'compaction: in short',
      'user: next',
    ]);
    expect(new Set(branches)).toEqual(new Set(['main']));
  });

  it('pairs calls that share an id with their own results', async () => {
    const history = start();
    for (const word of ['a', 'b']) history.reply(history.call('same id!', word)).result('same id!', word);
    const [first, firstResult, second, secondResult] = (await read(history.text)).entries
      .slice(2)
      .map(({ content }) => content[0].call);
    expect([firstResult, secondResult]).toEqual([first, second]);
    expect(first).not.toBe(second);
  });

  it.each([
    ['NUL padding', `${'\0'.repeat(5000)}${third}\n${fourth}\n`, /NUL/],
    ['two records on a line', `${third}${fourth}\n`, /joins several/],
    ['a torn record before a whole one', `${third.slice(0, -25)}${third}\n${fourth}\n`, /torn/],
    ['a line that is not JSON', `oops\n${third}\n${fourth}\n`, /not JSON/],
    ['a row of an unknown type', `{"type":"hologram"}\n${third}\n${fourth}\n`, /unknown type "hologram"/],
    ['a parent that was never written', `${third.replace(/("parent\w+":")./, '$1x')}\n${fourth}\n`, /parent/],
  ])('loses nothing to %s, and names the line', async (_damage, rest, problem) => {
    const { lines, branches, warnings } = await read(`${head}\n${rest}`);
    expect([lines, new Set(branches)]).toEqual([all, new Set(['main'])]);
    expect(warnings).toEqual([expect.stringMatching(new RegExp(`^${thirdLine}: .*${problem.source}`))]);
  });

  it('keeps the next record wherever one is torn', async () => {
    const cuts = fc.integer({ min: 1, max: third.length - 1 });
    const keepsTheRest = fc.asyncProperty(cuts, async (cut) => {
      expect((await read(`${head}\n${third.slice(0, cut)}${fourth}\n`)).lines).toEqual(all.toSpliced(2, 1));
    });
    await fc.assert(keepsTheRest, { seed: 1, numRuns: 50 });
  });

  it('reads the same with a BOM, CRLF and blank lines', async () => {
    expect(await read(`\ufeff${lines.join('\r\n\r\n')}`)).toEqual(await read(lines.join('\n')));
  });

  it('survives any value in any field', async () => {
    const rich = start();
    rich.reply(rich.call('a', 'ls')).result('a', 'A', rich.image()).compaction('in short');
    const survives = fc.asyncProperty(fc.nat(110), fc.jsonValue({ maxDepth: 2 }), async (target, value) => {
      let seen = 0;
      const altered = rich.rows
        .slice(3)
        .map((row) => JSON.stringify(row, (_key, own) => (seen++ === target ? value : own)));
      const text = [...rich.rows.slice(0, 3).map((row) => JSON.stringify(row)), ...altered].join('\n');
      for (const entry of (await read(text)).entries) requireValid(ImportedEntry, entry, 'entry');
    });
    await fc.assert(survives, { seed: 1, numRuns: 300 });
  });
});

it('makes no branch of progress rows', async () => {
  const history = claude().prompt('go').reply('going');
  const { tip } = history;
  history.row({ type: 'progress' }).from(tip).prompt('more');
  expect(await read(history.text)).toMatchObject({ branches: ['main', 'main', 'main'], warnings: [] });
});

it("keeps a subagent's inline rows in a branch of their own", async () => {
  const history = claude().prompt('go');
  const { tip } = history;
  history.from(null).prompt('look', { isSidechain: true }).from(tip).reply('done');
  expect(await read(history.text)).toMatchObject({
    branches: ['main', 'subagent-1', 'main'],
    branch: 'main',
  });
});

it("does not take a session that begins with a subagent's row for that subagent's file", async () => {
  const history = claude().prompt('warm up', { isSidechain: true }).from(null).prompt('go').reply('done');
  expect(await read(history.text, `${history.session}.jsonl`)).toMatchObject({
    branches: ['subagent-1', 'main', 'main'],
    branch: 'main',
  });
});

it('leaves system prompts out', async () => {
  const pi = new History('pi')
    .row({ type: 'message', message: { role: 'system', content: 'You are' } })
    .prompt('hi');
  const other = claude().prompt('hi').row({ type: 'api-request', system: 'You are' });
  for (const { text } of [pi, other])
    expect(await read(text)).toMatchObject({ lines: ['user: hi'], warnings: [] });
});

it('tells a history with no messages from a file of another kind', async () => {
  const kinds = ['', new History('pi').text, 'a,b\n1,2\n', '{"level":"info"}\n'].map((text) =>
    survey('x.jsonl', chunks(text)),
  );
  expect((await Promise.all(kinds)).map((found) => found?.isEmpty)).toEqual([
    true,
    true,
    undefined,
    undefined,
  ]);
});

it('knows a history whose session id is too long to store by its digest', async () => {
  const { text } = claude({ sessionId: 'x'.repeat(301) }).prompt('hi');
  expect((await survey('x.jsonl', chunks(text))).source.session).toMatch(/^[\da-f]{64}$/);
});
