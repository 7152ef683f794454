import { call } from '../support/http.js';
import { startStoringScript } from '../support/processes.js';
import { Reports } from './reports.js';
import type { WrittenLog } from './rival-log.js';

/** It is sent the very reports that Decklog is, and serves no reads. */
export async function startBareHttpLog(): Promise<WrittenLog & AsyncDisposable> {
  const { url, stop } = await startStoringScript(new URL('bare-http-server.js', import.meta.url));
  return {
    async createStream() {
      const reports = new Reports();
      return { append: async (lines) => void (await call('POST', url, {}, reports.ofLines(lines))) };
    },
    [Symbol.asyncDispose]: stop,
  };
}
