import { Readable } from 'node:stream';
import fc from 'fast-check';
import { ImportedEntry, ImportSource } from '../../libs/contracts/imports.js';
import { DecklogError } from '../../libs/contracts/index.js';
import { parseResult } from '../../libs/contracts/tasks/parse-result.js';
import { Result, RESULT_SCHEMA } from '../../libs/contracts/tasks/result.js';
import { requireValid } from '../../libs/contracts/validation.js';
import { decodeCursor, encodeCursor } from '../../libs/event-sourcing/feeds/cursor.js';
import { entriesOf, inReplies } from '../../libs/agent-host/history/entries.js';
import { HistoryReader } from '../../libs/agent-host/history/history-reader.js';
import { survey } from '../../libs/agent-host/history/records.js';
import { History } from '../imports/histories.js';
import { runs, withDamage, withOtherValues } from './mutations.js';

/** Anything else that is thrown would reach the caller as an internal error. */
function unlessRefused<Value>(code: RegExp, parse: () => Value): Value | undefined {
  try {
    return parse();
  } catch (error) {
    if (!(error instanceof DecklogError) || !code.test(error.code)) throw error;
  }
}

it.each(['pi', 'claude-code'] as const)(
  'reads any history of %s into what the server takes',
  async (harness) => {
    const history = new History(harness).prompt('one');
    const { tip } = history.reply({ type: 'thinking', thinking: 'hm' }, 'two', history.call('a', 'ls'));
    history
      .result('a', 'A', history.image())
      .compaction('in short')
      .from(tip)
      .prompt('a branch')
      .reply('three');
    // Random ids would make the runs differ from one another.
    const ids = [...new Set(history.text.match(/[\da-f-]{36}/g))];
    const intact = history.text.replace(/[\da-f-]{36}/g, (id) => `id-${ids.indexOf(id)}`);
    const rows = intact
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    const files = fc.oneof(
      withOtherValues(rows).map((lines) => lines.join('\n')),
      withDamage(intact),
    );

    let entries = 0;
    const isImportable = fc.asyncProperty(files, async (text) => {
      const chunks = () => Readable.from([Buffer.from(text)]);
      const found = await survey('history.jsonl', chunks());
      if (!found) return;
      requireValid(ImportSource, found.source, 'source');
      for await (const reply of inReplies(new HistoryReader(found).rows(chunks()), [])) {
        for (const entry of entriesOf(reply, () => undefined).entries) {
          requireValid(ImportedEntry, entry, 'entry');
          entries += 1;
        }
      }
    });
    await fc.assert(isImportable, runs(400));
    expect(entries).toBeGreaterThan(2000);
  },
);

it('gives a place that can be read from for any cursor, or names what is wrong with it', () => {
  const owner = { actor: 'ann', purpose: 'page', stream: 'conversation-1' };
  const intact = encodeCursor(
    owner,
    { snapshot: 70, offset: Number.MAX_SAFE_INTEGER },
    Date.parse('2999-01-01'),
  );
  expect(decodeCursor(intact, owner, 100)).toEqual({ snapshot: 70, offset: Number.MAX_SAFE_INTEGER });
  const renumbered = fc
    .tuple(fc.bigInt(0n, 200n), fc.bigInt(0n, 10n ** 16n))
    .map((numbers) => [...intact.split('.').slice(0, -2), ...numbers].join('.'));
  const isUsable = fc.property(fc.oneof(withDamage(intact), renumbered, fc.string()), (cursor) => {
    const place = unlessRefused(/^cursor-/, () => decodeCursor(cursor, owner, 100));
    return !place || (place.snapshot <= 100 && Object.values(place).every(Number.isSafeInteger));
  });
  fc.assert(isUsable, runs(2000));
});

it('takes a task result as it was written and in the order of time, or refuses it as invalid', () => {
  const id = '01ARZ3NDEKTSV4RRFFQ69G5FAV';
  const result = {
    ...{ schema: RESULT_SCHEMA, id, worker: 'a.b.c', kind: 'api', task: id, fence: 1, attempt: id },
    ...{
      status: 'completed',
      summary: 'Done',
      detail: 'One\nTwo',
      usage: { input_tokens: 1, output_tokens: 2 },
    },
    checks: [{ command: 'npm test', exit: 0, output: 'ok', repo: 'main', sha: 'abc' }],
    model: { provider: 'test', requested: 'model' },
    ...{ started: '2030-01-01T10:00:00.5+01:00', finished: '2030-01-01T09:00:01Z' },
  };
  const intact = JSON.stringify(result);
  expect(parseResult(intact)).toEqual(result);
  const retimed = fc
    .tuple(
      withDamage(result.started),
      fc.constantFrom(result.finished, '2029-12-31t23:59:60z', '2030-01-01 10:00:00+01'),
    )
    .map(([started, finished]) => JSON.stringify({ ...result, started, finished }));
  const isFaithful = fc.property(
    fc.oneof(withOtherValues([result]).map(String), withDamage(intact), retimed),
    (text) => {
      const taken = unlessRefused(/^invalid_input$/, () => parseResult(text));
      if (!taken) return;
      expect(requireValid(Result, taken, 'result')).toEqual(JSON.parse(text));
      expect(Date.parse(taken.finished) < Date.parse(taken.started)).toBe(false);
    },
  );
  fc.assert(isFaithful, runs(2000));
});
