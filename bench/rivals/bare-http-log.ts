import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { call } from '../support/http.js';
import { startServerScript } from '../support/processes.js';
import { Reports } from './reports.js';
import type { WrittenLog } from './rival-log.js';

/** It is sent the very reports that Decklog is, and serves no reads. */
export async function startBareHttpLog(): Promise<WrittenLog & AsyncDisposable> {
  const folder = await mkdtemp(join(tmpdir(), 'decklog-floor-'));
  const { url, pid, stop } = await startServerScript(new URL('bare-http-server.js', import.meta.url), folder);
  return {
    pid,
    async createStream() {
      const reports = new Reports();
      return { append: async (lines) => void (await call('POST', url, {}, reports.ofLines(lines))) };
    },
    [Symbol.asyncDispose]: () => stop().then(() => rm(folder, { recursive: true })),
  };
}
