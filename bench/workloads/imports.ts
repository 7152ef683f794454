// `decklog import` of a long history of each harness, with the command and the server each under a 256 MB heap.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import type { Imported } from '../../test/imports/read-back.js';
import { decklog } from '../../test/terminal/command-line.js';
import { writeHistory } from '../features/site.js';
import { timed, type Comparison } from '../support/figures.js';
import { startDecklog, type Setting } from '../support/setting.js';

const HEAP = '--max-old-space-size=256';

export async function* imports(setting: Setting): AsyncGenerator<Comparison> {
  const megabytes = 600 * setting.scale;
  for (const harness of ['claude-code', 'pi'] as const) {
    await using server = await startDecklog(setting);
    await server.restart({ NODE_OPTIONS: HEAP });
    const file = join(server.home, 'history.jsonl');
    const entries = writeHistory(harness, file, megabytes * 1e6);
    const env = { HOME: server.home, DECKLOG_URL: server.url, DECKLOG_TOKEN: server.adminToken };
    for (const work of [`Importing ${megabytes} MB of ${harness}`, '… again, unchanged']) {
      const ms = await timed(async () => {
        const { code, stdout, stderr } = await decklog({ ...env, NODE_OPTIONS: HEAP }, [
          'import',
          '--json',
          file,
        ]);
        assert.equal(code, 0, stdout + stderr);
        const [imported]: Imported[] = JSON.parse(stdout);
        assert.deepEqual([imported?.entries, imported?.warnings], [entries, []]);
      });
      yield { work, unit: 'MB/s', decklog: (1000 * megabytes) / ms, bound: { atLeast: 20 } };
    }
  }
}
