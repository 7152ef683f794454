// Reports an execution: hashes files as work that the team can watch and cancel.
//   DECKLOG_TOKEN=... node report-execution.js FILE...
import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { DecklogClient } from 'decklog/client';

const { DECKLOG_URL: url = 'http://127.0.0.1:4770', DECKLOG_TOKEN: token } = process.env;
const client = new DecklogClient({ url, token });
const files = process.argv.slice(2);

const reporter = client.report({ capability: 'files.hash', title: 'Hash files', cancellable: true });
try {
  for (const [done, file] of files.entries()) {
    const bytes = await readFile(file, { signal: reporter.signal });
    reporter.log(`${createHash('sha256').update(bytes).digest('hex')}  ${file}`);
    reporter.progress({ current: done + 1, total: files.length });
  }
  void reporter.complete({ files: files.length });
} catch (error) {
  // If the error is the abort of `signal`, this reports the execution as cancelled.
  void reporter.fail(error);
}

const { id, state } = await reporter.delivered;
console.log(id, state);
process.exitCode = state === 'succeeded' ? 0 : 1;
