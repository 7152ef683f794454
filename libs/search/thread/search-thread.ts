// The entry point of the thread that keeps the index, and of those that answer from it.
import { parentPort, workerData } from 'node:worker_threads';
import { createBirpc } from 'birpc';
import { Mask } from '../../withholding/domain/mask.js';
import { SearchEngine, type SearchFiles, type Found, type Search } from './search-engine.js';

const IDLE_POLL_MS = 1000;

export interface ThreadData {
  files: SearchFiles;
  secrets: string[];
  /** Those of the projections to index. A thread that only answers has none. */
  versions?: string | undefined;
}

const { files, secrets, versions } = workerData as ThreadData;
const engine = new SearchEngine(files);
const indexer = versions === undefined ? undefined : engine.indexer(secrets, versions);
let mask = new Mask(secrets);
let nextTurn = indexer && setTimeout(takeTurn);

function takeTurn(): void {
  nextTurn = setTimeout(takeTurn, indexer?.takeTurn() ? IDLE_POLL_MS : 0);
}

const calls = {
  catchUp: (until: number): boolean => indexer?.takeTurn(until) ?? false,
  find: (search: Search): Found => engine.find(search, mask),
  withhold(latest: string[]): void {
    mask = new Mask(latest);
    indexer?.withhold(latest);
  },
  standBack(): void {
    clearTimeout(nextTurn);
    nextTurn = setTimeout(takeTurn, IDLE_POLL_MS);
  },
  close(): void {
    clearTimeout(nextTurn);
    engine.close();
    parentPort?.close();
  },
};
export type ThreadCalls = typeof calls;

createBirpc(calls, {
  post: (message) => parentPort?.postMessage(message),
  on: (take) => parentPort?.on('message', take),
  // A failure may have left the index ahead of its file, so it ends the thread.
  onFunctionError(error) {
    throw error;
  },
});
