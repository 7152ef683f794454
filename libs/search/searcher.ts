import { Worker } from 'node:worker_threads';
import { Injectable, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import type { Subscription } from 'rxjs';
import { DecklogError } from '../contracts/index.js';
import { ChatFeed } from '../conversations/index.js';
import {
  deleteReadModels,
  isDamage,
  Logger,
  ProjectionStatus,
  ReadModelRepair,
} from '../event-sourcing/index.js';
import { Executions } from '../executions/index.js';
import { DataFolder, Settings } from '../settings/index.js';
import { WithheldSecrets } from '../withholding/index.js';
import { busyMoments } from './busy-moments.js';
import { TaskTexts } from './task-texts.js';
import type { Search, SearchFiles } from './thread/search-engine.js';
import type { ThreadAnswer, ThreadRequest, ThreadStart } from './thread/search-thread.js';

/** The thread starts this long after the server, or after a failure, unless a search needs it sooner. */
const START_DELAY_MS = 15_000;
const MAX_CATCH_UP_MS = 1000;
const MAX_WAITING_SEARCHES = 64;

/** Runs the search thread, so that neither indexing nor a slow query holds up an append. */
@Injectable()
export class Searcher implements OnApplicationBootstrap, OnModuleDestroy {
  private readonly files: SearchFiles;
  /** The projections whose tables the thread reads. */
  private readonly sources: ProjectionStatus[];
  private readonly waiting = new Map<number, (answer?: ThreadAnswer) => void>();
  private thread?: Worker;
  private starter?: NodeJS.Timeout;
  private standingBack?: Subscription;
  private lastId = 0;
  private isClosed = false;

  constructor(
    private readonly withheld: WithheldSecrets,
    feed: ChatFeed,
    executions: Executions,
    taskTexts: TaskTexts,
    private readonly repair: ReadModelRepair,
    settings: Settings,
    private readonly log: Logger,
  ) {
    this.sources = [feed, executions, taskTexts].map(({ status }) => status);
    const folder = new DataFolder(settings.data);
    this.files = { readModels: folder.readModels, index: folder.searchIndex };
  }

  onApplicationBootstrap(): void {
    this.starter = setInterval(() => this.start(), START_DELAY_MS).unref();
    // The thread keeps its place by row ids, which a rebuild changes.
    this.repair.repaired.subscribe(() => this.post({ type: 'close' }));
    // Indexing would take a core from the rush and its clients. A search still makes the index catch up.
    this.standingBack = busyMoments().subscribe(() => this.post({ type: 'stand-back' }));
    this.withheld.versions().subscribe(() => this.post({ type: 'withhold', secrets: this.secrets() }));
  }

  async onModuleDestroy(): Promise<void> {
    this.isClosed = true;
    clearInterval(this.starter);
    this.standingBack?.unsubscribe();
    this.post({ type: 'close' });
    const { thread } = this;
    if (thread) await new Promise((exited) => thread.once('exit', exited));
  }

  async find(search: Search): Promise<ThreadAnswer> {
    for (const source of this.sources) source.requireCaughtUp();
    if (this.waiting.size >= MAX_WAITING_SEARCHES)
      throw new DecklogError('busy', 'Too many searches are waiting.', 'Try again shortly.');
    const { mask } = this.withheld;
    const answer = await new Promise<ThreadAnswer | undefined>((answered) => {
      if (this.isClosed) {
        answered(undefined);
        return;
      }
      const id = (this.lastId += 1);
      this.waiting.set(id, answered);
      this.start();
      this.post({ type: 'search', id, search, catchUpUntil: Date.now() + MAX_CATCH_UP_MS });
    });
    if (!answer)
      throw new DecklogError('unavailable', 'Search has stopped, and starts again.', 'Try again shortly.');
    // A snippet can hold part of a secret that was withheld meanwhile, which the mask on answers would miss.
    return mask === this.withheld.mask ? answer : this.find(search);
  }

  private start(): void {
    if (this.thread) return;
    const workerData: ThreadStart = { files: this.files, secrets: this.secrets() };
    // What indexing makes is soon dead, so a larger nursery would only hold memory.
    const resourceLimits = { maxYoungGenerationSizeMb: 6 };
    let isDamaged = false;
    this.thread = new Worker(new URL('./search-thread.js', import.meta.url), { workerData, resourceLimits })
      .on('message', (answer: ThreadAnswer) => {
        this.waiting.get(answer.id)?.(answer);
        this.waiting.delete(answer.id);
      })
      .on('error', (err) => {
        isDamaged = isDamage(err);
        this.log.error({ err }, 'Search failed, and will start again');
      })
      .on('exit', () => {
        if (isDamaged) {
          // The error does not say which of the thread's two files it is about.
          deleteReadModels(this.files.index);
          this.repair.examine();
        }
        this.thread = undefined;
        for (const answered of this.waiting.values()) answered();
        this.waiting.clear();
      });
  }

  private post(request: ThreadRequest): void {
    this.thread?.postMessage(request);
  }

  private secrets(): string[] {
    return this.withheld.inForce.map(({ secret }) => secret);
  }
}
