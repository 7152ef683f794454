// The entry point of the thread that keeps the index and answers from it.
import { parentPort, workerData } from 'node:worker_threads';
import { SearchEngine, type Found, type Search, type SearchFiles } from './search-engine.js';

const IDLE_POLL_MS = 1000;

export interface ThreadStart {
  files: SearchFiles;
  secrets: string[];
}

export type ThreadRequest =
  | { type: 'search'; id: number; search: Search; catchUpUntil: number }
  | { type: 'withhold'; secrets: string[] }
  | { type: 'stand-back' }
  | { type: 'close' };

export interface ThreadAnswer extends Found {
  id: number;
  indexing: boolean;
}

const { files, secrets } = workerData as ThreadStart;
const engine = new SearchEngine(files, secrets);
let nextTurn = setTimeout(takeTurn);

function takeTurn(): void {
  const isLevel = engine.indexer.takeTurn();
  nextTurn = setTimeout(takeTurn, isLevel ? IDLE_POLL_MS : 0);
}

parentPort?.on('message', (request: ThreadRequest) => {
  switch (request.type) {
    case 'search': {
      const indexing = !engine.indexer.takeTurn(request.catchUpUntil);
      const answer: ThreadAnswer = { id: request.id, indexing, ...engine.find(request.search) };
      parentPort?.postMessage(answer);
      break;
    }
    case 'withhold':
      engine.indexer.withhold(request.secrets);
      break;
    case 'stand-back':
      clearTimeout(nextTurn);
      nextTurn = setTimeout(takeTurn, IDLE_POLL_MS);
      return;
    case 'close':
      clearTimeout(nextTurn);
      engine.close();
      parentPort?.close();
  }
});
