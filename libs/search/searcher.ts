import { performance } from 'node:perf_hooks';
import { Injectable, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import { filter, interval, map, pairwise, type Observable, type Subscription } from 'rxjs';
import { DecklogError } from '../contracts/index.js';
import { ChatFeed } from '../conversations/index.js';
import {
  deleteReadModels,
  isDamage,
  Logger,
  on,
  Projection,
  ProjectionStatus,
  ReadModel,
  ReadModelRepair,
} from '../event-sourcing/index.js';
import { Executions } from '../executions/index.js';
import { DataFolder, Settings } from '../settings/index.js';
import { taskStreams } from '../tasks/index.js';
import { WithheldSecrets } from '../withholding/index.js';
import type { Search } from './thread/search-engine.js';
import { valuesOf } from './thread/source.js';
import type { TaskText } from './thread/sources.js';
import { searchStopped, SearchThreads } from './threads.js';

/** Tasks are otherwise kept only as states, and the index needs a table that it can follow. */
@Projection({
  name: 'task-texts',
  version: 1,
  tables:
    'CREATE TABLE task_texts (task TEXT NOT NULL, attempt INTEGER NOT NULL, json TEXT NOT NULL, UNIQUE (task, attempt))',
})
export class TaskTexts extends ReadModel {
  readonly reads = [
    on(taskStreams, ({ id, state: task, events, at }) => {
      const save = (attempt: number, said: unknown): void => {
        const text: TaskText = { text: valuesOf(said).join('\n'), at };
        this.sql.run('INSERT OR IGNORE INTO task_texts VALUES (?, ?, ?)', id, attempt, JSON.stringify(text));
      };
      for (const event of events) {
        if (event.type === 'task-submitted') save(0, [event.spec.title, event.spec.prompt]);
        if (event.type !== 'result-accepted') continue;
        const { attempt, summary, detail, error, checks = [] } = event.result;
        const checked = checks.map(({ command, output }) => [command, output]);
        const number = task.attempts.findIndex((one) => one.id === attempt) + 1;
        save(number, [summary, detail, error?.message, checked]);
      }
    }),
  ];
}

/** The thread starts this long after the server, or after a failure, unless a search needs it sooner. */
const START_DELAY_MS = 15_000;
const MAX_WAITING_SEARCHES = 64;

/** Runs the search threads, so that neither indexing nor a slow query holds up an append. */
@Injectable()
export class Searcher implements OnApplicationBootstrap, OnModuleDestroy {
  private readonly folder: DataFolder;
  /** The projections whose tables the thread reads. */
  private readonly sources: ProjectionStatus[];
  private threads?: SearchThreads;
  private exited?: Promise<void>;
  private starter?: NodeJS.Timeout;
  private standingBack?: Subscription;
  private waiting = 0;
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
    this.folder = new DataFolder(settings.data);
  }

  onApplicationBootstrap(): void {
    this.starter = setInterval(() => this.start(), START_DELAY_MS).unref();
    const close = (): void => this.threads?.close();
    // The thread keeps its place by row ids, which a rebuild changes.
    this.repair.repaired.subscribe(close);
    for (const { changes } of this.sources) changes.subscribe({ error: close });
    // Indexing would take a core from the rush and its clients. A search still makes the index catch up.
    this.standingBack = busyMoments().subscribe(
      () => void this.threads?.indexer.standBack.asEvent().catch(() => undefined),
    );
    this.withheld.versions().subscribe(() => this.threads?.withhold(this.secrets()));
  }

  async onModuleDestroy(): Promise<void> {
    this.isClosed = true;
    clearInterval(this.starter);
    this.standingBack?.unsubscribe();
    this.threads?.close();
    await this.exited;
  }

  async find(search: Search): ReturnType<SearchThreads['search']> {
    for (const source of this.sources) source.requireCaughtUp();
    if (this.waiting >= MAX_WAITING_SEARCHES)
      throw new DecklogError('busy', 'Too many searches are waiting.', 'Try again shortly.');
    const { mask } = this.withheld;
    this.start();
    if (!this.threads) throw searchStopped();
    this.waiting += 1;
    const answer = await this.threads.search(search).finally(() => (this.waiting -= 1));
    // A snippet can hold part of a secret that was withheld meanwhile, which the mask on answers would miss.
    return mask === this.withheld.mask ? answer : this.find(search);
  }

  /** Deletes the index, whose terms outlast the rows that they came from. The next thread builds another. */
  async dropIndex(): Promise<void> {
    while (this.threads) {
      this.threads.close();
      await this.exited;
    }
    deleteReadModels(this.folder.searchIndex);
  }

  /** The order of the index is the order of the hits, so nothing is indexed while one source is behind the others. */
  private start(): void {
    if (this.threads || this.isClosed || this.sources.some(({ state }) => state !== 'caught-up')) return;
    const { readModels, searchIndex: index } = this.folder;
    const versions = this.sources.map(({ options }) => options.version).join();
    let isDamaged = false;
    this.threads = new SearchThreads(
      { files: { readModels, index }, secrets: this.secrets(), versions },
      (err) => {
        // An error that has crossed from a thread keeps its cause, but not its class.
        isDamaged ||= isDamage(err) || isDamage(err.cause);
        this.log.error({ err }, 'Search failed, and will start again');
      },
    );
    this.exited = this.threads.exited.then(() => {
      if (isDamaged) {
        // The error does not say which of the thread's two files it is about.
        deleteReadModels(index);
        this.repair.examine();
      }
      this.threads = undefined;
    });
  }

  private secrets(): string[] {
    return this.withheld.inForce.map(({ secret }) => secret);
  }
}

const WINDOW_MS = 250;
const BUSY_SHARE = 0.8;

/** Tells of each short while in which this thread had little or no time to spare. */
export function busyMoments(): Observable<unknown> {
  return interval(WINDOW_MS).pipe(
    map(() => performance.eventLoopUtilization()),
    pairwise(),
    filter(([earlier, later]) => performance.eventLoopUtilization(later, earlier).utilization > BUSY_SHARE),
  );
}
