import { Worker } from 'node:worker_threads';
import { Semaphore } from 'async-mutex';
import { createBirpc, type BirpcReturn } from 'birpc';
import { DecklogError } from '../contracts/index.js';
import type { Found, Search } from './thread/search-engine.js';
import type { ThreadCalls, ThreadData } from './thread/search-thread.js';

type Thread = BirpcReturn<ThreadCalls>;

const MAX_READERS = 4;
const MAX_READERS_PER_ACTOR = 2;
const MAX_CATCH_UP_MS = 1000;

/** One thread that indexes, and a few that answer, since SQLite cannot set a query aside for another. They end together. */
export class SearchThreads {
  readonly indexer: Thread;
  /** Resolves once none has a file open. */
  readonly exited: Promise<unknown>;
  private readonly all = new Map<Thread, Promise<void>>();
  private readonly idle: Thread[] = [];
  private readonly readers = new Semaphore(MAX_READERS);
  private readonly shares = new Map<string, Semaphore>();
  private isClosed = false;

  constructor(
    private readonly data: Required<ThreadData>,
    private readonly onError: (error: Error) => void,
  ) {
    this.indexer = this.spawn(data);
    this.exited = Promise.resolve(this.all.get(this.indexer)).then(() => Promise.all(this.all.values()));
  }

  async search(search: Search): Promise<Found & { indexing: boolean }> {
    // The indexer may be gone while a reader still has to end.
    if (this.isClosed) throw searchStopped();
    const indexing = !(await this.indexer.catchUp(Date.now() + MAX_CATCH_UP_MS));
    const share = this.shares.get(search.viewer.id) ?? new Semaphore(MAX_READERS_PER_ACTOR);
    this.shares.set(search.viewer.id, share);
    const found = await share.runExclusive(() => this.readers.runExclusive(() => this.find(search)));
    return { indexing, ...found };
  }

  withhold(secrets: string[]): void {
    this.data.secrets = secrets;
    // Should it fail, the threads end, and the next are started with the secrets.
    for (const thread of this.all.keys()) thread.withhold(secrets).catch(() => undefined);
  }

  close(): void {
    if (this.isClosed) return;
    this.isClosed = true;
    for (const thread of this.all.keys()) thread.close.asEvent().catch(() => undefined);
  }

  private async find(search: Search): Promise<Found> {
    if (this.isClosed) throw searchStopped();
    const reader = this.idle.pop() ?? this.spawn({ ...this.data, versions: undefined });
    return reader.find(search).finally(() => this.idle.push(reader));
  }

  private spawn(workerData: ThreadData): Thread {
    // What these threads make is soon dead, so a larger nursery would only hold memory.
    const resourceLimits = { maxYoungGenerationSizeMb: 6 };
    const worker = new Worker(new URL('./search-thread.js', import.meta.url), { workerData, resourceLimits });
    const thread = createBirpc<ThreadCalls>(
      {},
      { post: (call) => worker.postMessage(call), on: (take) => worker.on('message', take), timeout: -1 },
    );
    worker.on('error', this.onError);
    const exited = new Promise((resolve) => worker.on('exit', resolve)).then(() => {
      this.close();
      thread.$close(searchStopped());
    });
    this.all.set(thread, exited);
    return thread;
  }
}

export function searchStopped(): DecklogError {
  return new DecklogError('unavailable', 'Search has stopped, and starts again.', 'Try again shortly.');
}
