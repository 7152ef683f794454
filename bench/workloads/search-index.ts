// Indexes a million entries and times queries against them.
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Mask } from '../../libs/withholding/domain/mask.js';
import { SearchEngine } from '../../libs/search/thread/search-engine.js';
import { fillReadModels, NEEDLE } from '../support/search-corpus.js';
import { median, timed, type Comparison } from '../support/figures.js';
import type { Setting } from '../support/setting.js';

const QUERIES = {
  'one old entry': NEEDLE,
  'no entry': 'zzzyzzy',
  'the commonest word': 'the',
  'a common long word': 'function',
  'a common word of 13 letters': 'configuration',
  'a common start': 'conn',
  'four common words': 'the error in function',
  'a common phrase': '"in the"',
  'common and rare': `the function ${NEEDLE}`,
  code: '=> {',
  'one CJK character': '错',
  'two CJK characters': '错误',
};
const VIEWERS = ['admin', 'member-0', 'guest'];

export async function* searchIndex({ rounds, scale }: Setting): AsyncGenerator<Comparison> {
  const entries = Math.ceil(1e6 * scale);
  const folder = mkdtempSync(join(tmpdir(), 'decklog-bench-'));
  const files = { readModels: join(folder, 'read-models.db'), index: join(folder, 'search.db') };
  try {
    const text = { name: 'the text', figure: (await fillReadModels(files.readModels, entries)) / 1e6 };
    const engine = new SearchEngine(files);
    const [indexer, mask] = [engine.indexer([]), new Mask([])];
    const catchUp = () =>
      timed(async () => {
        while (!indexer.takeTurn());
      });
    yield { work: 'Indexing for search', unit: 'entries/s', decklog: (1000 * entries) / (await catchUp()) };
    yield { work: '… the index', unit: 'MB', decklog: statSync(files.index).size / 1e6, against: text };

    const medians: number[] = [];
    for (const [name, query] of Object.entries(QUERIES))
      for (const id of VIEWERS) {
        const viewer = { id, seesAllExecutions: id !== 'guest', seesTasks: id !== 'guest' };
        const find = async () => {
          const { hits } = engine.find({ viewer, query, limit: 20 }, mask);
          assert.equal(hits.length === 0, name === 'no entry', `${name}, for ${id}`);
        };
        const times: number[] = [];
        while (times.length < 3 * rounds) times.push(await timed(find));
        medians.push(median(times));
      }
    const work = `… the slowest query over ${entries.toLocaleString('en')} entries, without HTTP`;
    yield { work, unit: 'ms', decklog: Math.max(...medians), bound: { atMost: 100 } };

    indexer.withhold([NEEDLE]);
    yield { work: '… taking a withheld secret out', unit: 'ms', decklog: await catchUp() };
    engine.close();
  } finally {
    rmSync(folder, { recursive: true });
  }
}
