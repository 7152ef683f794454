// `decklog import` of a long history of each harness, with the command and the server each under a 256 MB heap.
// Usage: import.ts [MEGABYTES]
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { appendFileSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Harness } from '../libs/contracts/index.js';
import { History } from '../test/imports/histories.js';
import type { Imported } from '../test/imports/read-back.js';
import { ServerProcess } from '../test/support/server-process.js';
import { decklog } from '../test/terminal/command-line.js';

const MEGABYTES = Number(process.argv[2] ?? 600);
const MIN_MB_PER_SECOND = 20;
const HEAP = { NODE_OPTIONS: '--max-old-space-size=256' };
/** Most tool output is short, and some is whole files. */
const OUTPUT_CHARACTERS = [200, 500, 1000, 2000, 2000, 4000, 8000, 24_000];

/** Source code, since that is what tools return and it packs as a real history does. */
const corpus = readdirSync('libs', { recursive: true, encoding: 'utf8' })
  .filter((name) => name.endsWith('.ts'))
  .map((name) => readFileSync(join('libs', name), 'utf8'))
  .join('');
let cursor = 0;

function text(characters: number): string {
  cursor = (cursor + characters) % (corpus.length - characters);
  return corpus.slice(cursor, cursor + characters);
}

function writeHistory(harness: Harness, file: string): { bytes: number; entries: number } {
  const history = new History(harness);
  let [bytes, entries] = [0, 0];
  while (bytes < MEGABYTES * 1e6) {
    history.prompt(text(300));
    for (const characters of OUTPUT_CHARACTERS) {
      const call = `toolu_${randomUUID()}`;
      history.reply(text(200), history.call(call, text(150))).result(call, text(characters));
    }
    const turn = Buffer.from(history.reply(text(1000)).text);
    appendFileSync(file, turn);
    history.rows.length = 0;
    bytes += turn.length;
    entries += 2 + 2 * OUTPUT_CHARACTERS.length;
  }
  return { bytes, entries };
}

async function measure(harness: Harness): Promise<number> {
  const server = await ServerProcess.start({ env: HEAP });
  try {
    const file = join(server.home, 'history.jsonl');
    const { bytes, entries } = writeHistory(harness, file);
    const env = { ...HEAP, HOME: server.home, DECKLOG_URL: server.url, DECKLOG_TOKEN: server.adminToken };
    const rate = async (): Promise<number> => {
      const began = performance.now();
      const { code, stdout, stderr } = await decklog(env, ['import', '--json', file]);
      assert.equal(code, 0, stdout + stderr);
      const [imported]: Imported[] = JSON.parse(stdout);
      assert.deepEqual([imported?.entries, imported?.warnings], [entries, []]);
      return Math.round(bytes / 100 / (performance.now() - began)) / 10;
    };
    const [mbPerSecond, againMbPerSecond] = [await rate(), await rate()];
    console.log({ harness, megabytes: Math.round(bytes / 1e6), entries, mbPerSecond, againMbPerSecond });
    return mbPerSecond;
  } finally {
    await server.dispose();
  }
}

const slowest = Math.min(await measure('claude-code'), await measure('pi'));
assert.ok(slowest >= MIN_MB_PER_SECOND, `The slower import ran at ${slowest} MB/s.`);
