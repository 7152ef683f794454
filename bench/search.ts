// Indexes a million entries and times queries against them. An argument gives another number of entries.
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Indexer } from '../libs/search/thread/indexer.js';
import { Mask } from '../libs/withholding/domain/mask.js';
import { SearchEngine } from '../libs/search/thread/search-engine.js';
import { fillReadModels, NEEDLE } from './search-corpus.js';

const ENTRIES = Number(process.argv[2] ?? 1_000_000);
const MAX_MS = 100;
const RUNS = 5;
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

const folder = mkdtempSync(join(tmpdir(), 'decklog-bench-'));
const files = { readModels: join(folder, 'read-models.db'), index: join(folder, 'search.db') };

function timed<Result>(work: () => Result): { result: Result; ms: number; cpuMs: number } {
  const [began, usage] = [performance.now(), process.cpuUsage()];
  const result = work();
  const { user, system } = process.cpuUsage(usage);
  return { result, ms: performance.now() - began, cpuMs: (user + system) / 1000 };
}

function catchUp(indexer: Indexer, what: string): void {
  const { ms, cpuMs } = timed(() => {
    while (!indexer.takeTurn());
  });
  const perSecond = Math.round((1000 * ENTRIES) / ms);
  console.log(
    `${what}: ${(ms / 1000).toFixed(1)} s (${(cpuMs / 1000).toFixed(1)} s of CPU), ${perSecond} entries/s`,
  );
}

try {
  const textBytes = await fillReadModels(files.readModels, ENTRIES);
  const engine = new SearchEngine(files);
  const [indexer, mask] = [engine.indexer([]), new Mask([])];
  catchUp(indexer, 'Indexing');
  console.log(
    `${Math.round(textBytes / 1e6)} MB of text, ${Math.round(statSync(files.index).size / 1e6)} MB of index`,
  );

  const table: Record<string, Record<string, string>> = {};
  let slowestMs = 0;
  for (const [name, query] of Object.entries(QUERIES)) {
    for (const id of VIEWERS) {
      const viewer = { id, seesAllExecutions: id !== 'guest', seesTasks: id !== 'guest' };
      const runs = Array.from({ length: RUNS }, () =>
        timed(() => engine.find({ viewer, query, limit: 20 }, mask)),
      );
      const { result, ms, cpuMs } = runs.sort((one, other) => one.ms - other.ms)[RUNS >> 1];
      assert.equal(result.hits.length === 0, name === 'no entry', `${name}, for ${id}`);
      (table[name] ??= {})[id] = `${ms.toFixed(1)} ms (CPU ${cpuMs.toFixed(0)}), ${result.hits.length} hits`;
      slowestMs = Math.max(slowestMs, ms);
    }
  }
  console.table(table);

  indexer.withhold([NEEDLE]);
  catchUp(indexer, 'Taking a withheld secret out');
  engine.close();
  assert.ok(slowestMs < MAX_MS, `The slowest query took ${Math.round(slowestMs)} ms.`);
} finally {
  rmSync(folder, { recursive: true });
}
