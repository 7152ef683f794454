// The entry point of the thread that keeps the index and answers from it.
import { parentPort, workerData } from 'node:worker_threads';
import { createBirpc } from 'birpc';
import { SearchEngine, type Found, type Search } from './search-engine.js';

const IDLE_POLL_MS = 1000;

const engine = new SearchEngine(...(workerData as ConstructorParameters<typeof SearchEngine>));
let nextTurn = setTimeout(takeTurn);

function takeTurn(): void {
  nextTurn = setTimeout(takeTurn, engine.indexer.takeTurn() ? IDLE_POLL_MS : 0);
}

const calls = {
  search(search: Search, catchUpUntil: number): Found & { indexing: boolean } {
    return { indexing: !engine.indexer.takeTurn(catchUpUntil), ...engine.find(search) };
  },
  withhold: (secrets: string[]): void => engine.indexer.withhold(secrets),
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
