import { setTimeout as delay, setImmediate as nextTurn } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { Subject } from 'rxjs';
import { DecklogError, ERASED } from '../../contracts/index.js';
import {
  BEFORE_FIRST_EVENT,
  CACHED_STREAMS,
  EventLog,
  LogDiverged,
  UnreadableEvent,
  type Position,
} from '../../event-log/index.js';
import { Logger } from '../logger.js';
import { DecisionAssembler, type DomainEvent, type StoredDecision } from '../streams/decider.js';
import { ErasedStream } from '../streams/erasures.js';
import { Checkpoint, StoppedStreams } from './checkpoint.js';
import { DecisionWriter, type Lane } from './decision-writer.js';
import { gathered } from './gathering.js';
import { Progress } from './progress.js';
import { PROJECTIONS, ProjectionStatus, ReadModel, type ProjectionClass, type Store } from './projection.js';
import { installProjections, markDamaged } from './read-model-database.js';
import { readModelFailure, ReadModelsDamaged, Sql, type ReadModelDatabase } from './sql.js';
import { States } from './states.js';

const FOLLOW_AGAIN_MS = 1000;

/**
 * Follows the log into the projections. Those that are caught up share a
 * transaction and a checkpoint. Each of the others follows the log alone, until it has reached them.
 */
export class Projector extends Progress {
  readonly stopped: StoppedStreams;
  /** Tells of each event at which a stream stops from now on. */
  readonly stops = new Subject<UnreadableEvent>();
  /** Tells whenever a query meets a damaged page. */
  readonly damage = new Subject<ReadModelsDamaged>();
  readonly projections: ReadModel<unknown>[];
  private readonly checkpoint: Checkpoint;
  private readonly writer: DecisionWriter;

  private stopping = new AbortController();
  private running: Promise<unknown> = Promise.resolve();

  constructor(
    eventLog: EventLog,
    readonly database: ReadModelDatabase,
    private readonly log: Logger,
    classes = PROJECTIONS,
  ) {
    super(eventLog);
    const onDamage = (damage: ReadModelsDamaged): void => {
      if (!database.memory) markDamaged(database.name);
      this.damage.next(damage);
    };
    const sql = new Sql(database, { onDamage });
    this.checkpoint = new Checkpoint(sql);
    this.stopped = new StoppedStreams(sql);
    this.position.next(this.checkpoint.position());
    const store: Store = {
      database,
      stopped: this.stopped,
      onDamage,
      afterCommit: null,
      firstAfterCommit: [],
    };
    installProjections(database, [...classes.values()]);
    this.projections = [...classes].map(
      ([Model, options]) => new Model(new ProjectionStatus(options, store)),
    );
    const states = this.projections.filter((one) => one instanceof States) as States<unknown, DomainEvent>[];
    for (const one of states)
      if (this.checkpoint.ownPosition(one.status.options.name) === BEFORE_FIRST_EVENT) one.deleteSnapshots();
    this.writer = new DecisionWriter(
      eventLog,
      store,
      new Map(states.map((one) => [one.decider.category, one])),
      {
        onStreamStopped: (event) => {
          this.logStopped(event);
          if (event instanceof ErasedStream) for (const one of states) one.forget(event.stream);
          this.stops.next(event);
        },
        onProjectionFailed: ({ status }, error) => this.stopProjection(status, error),
      },
    );
  }

  get<Model extends ReadModel<unknown>>(Model: ProjectionClass<Model>): Model {
    return this.projections.find((projection) => projection instanceof Model) as Model;
  }

  /** Resolves once the shared checkpoint is at the log's head, and rejects if it cannot get there. Later faults are retried. */
  async start(): Promise<void> {
    for (const event of this.stopped.all()) this.logStopped(event);
    this.stopping = new AbortController();
    const head = await this.eventLog.head();
    await this.writer.stopErased();
    this.loadStatuses();
    for (const projection of this.projections) {
      await projection.recall?.(this.eventLog, projection.status.position);
      if (projection instanceof States) await this.rebuild(projection);
    }
    const following = this.follow();
    await Promise.race([following, this.whenAt(head)]);
    this.keepRunning(following);
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    await this.running;
  }

  /** Gives the position at which the read models rest. Until `resume`, who waits for a later one is told why not. */
  async pause(reason: DecklogError): Promise<Position> {
    await this.stop();
    this.standStill(reason);
    return this.position.value;
  }

  resume(): void {
    this.stopping = new AbortController();
    this.stopped.load();
    this.loadStatuses();
    this.keepRunning(this.follow());
  }

  /** One that stopped in an earlier process is behind too, and so is tried again. */
  private loadStatuses(): void {
    for (const { status } of this.projections) {
      status.position = this.checkpoint.ownPosition(status.options.name) ?? this.position.value;
      if (status.state === 'stopped') this.checkpoint.setOwnPosition(status.options.name, status.position);
      else status.state = 'rebuilding';
      this.joinIfCaughtUp(status);
    }
  }

  private keepRunning(following: Promise<void>): void {
    const { signal } = this.stopping;
    const keepTrying = async (work: () => Promise<void>, first = work()): Promise<void> => {
      try {
        await first;
      } catch (err) {
        // The watch on the log tells of that once, and not at every try.
        if (!(err instanceof LogDiverged))
          this.log.error({ err }, 'The read models could not follow the log, and will try again');
        if (await delay(FOLLOW_AGAIN_MS, true, { signal }).catch(() => false)) await keepTrying(work);
      }
    };
    const rebuilds = this.projections.map((projection) => keepTrying(() => this.rebuild(projection)));
    const followAgain = (): Promise<void> => this.writer.stopErased().then(() => this.follow());
    this.running = Promise.all([keepTrying(followAgain, following), ...rebuilds]);
  }

  private async follow(): Promise<void> {
    const lane: Lane = {
      members: () => this.projections.filter(({ status }) => status.state === 'caught-up'),
      moveCheckpoint: (last) => this.checkpoint.moveTo(last),
      onCommit: (position) => this.position.next(position),
    };
    this.hindrance = undefined;
    try {
      const batches = this.decisionsAfter(this.position.value);
      for await (const decisions of gathered(batches, this.projections, this))
        await this.writer.write(lane, decisions);
    } catch (error) {
      const failure = readModelFailure(this.database.name, error);
      this.standStill(failure);
      throw failure;
    }
  }

  /** It never passes the shared checkpoint, so that it comes to stand exactly there, and can then share it. */
  private async rebuild(projection: ReadModel<unknown>): Promise<void> {
    const { status } = projection;
    const { name } = status.options;
    const { signal } = this.stopping;
    const isOver = (): boolean => signal.aborted || status.state !== 'rebuilding';

    if (isOver()) return;
    this.log.info({ projection: name }, 'A projection is being rebuilt');
    const lane: Lane = {
      reached: new LRUCache({ max: CACHED_STREAMS }),
      members: () => (status.state === 'rebuilding' ? [projection] : []),
      moveCheckpoint: ({ position }) => {
        if (status.state === 'rebuilding') this.checkpoint.setOwnPosition(name, position);
      },
      onCommit: (position) => {
        if (status.state === 'rebuilding') status.position = position;
        this.joinIfCaughtUp(status);
      },
    };
    for await (const decisions of this.decisionsAfter(status.position)) {
      for (let next = decisions[0]; next && !isOver(); next = decisions[0]) {
        await this.whenAt(next.last.position, signal);
        const projected = decisions.filter(({ last }) => last.position <= this.position.value);
        await this.writer.write(lane, decisions.splice(0, projected.length));
      }
      if (isOver()) return;
      // The embedded log answers without ever leaving the event loop to others.
      await nextTurn();
    }
  }

  private joinIfCaughtUp(status: ProjectionStatus): void {
    if (status.state !== 'rebuilding' || status.position !== this.position.value) return;
    this.checkpoint.setOwnPosition(status.options.name, null);
    status.state = 'caught-up';
  }

  private stopProjection(status: ProjectionStatus, err: unknown): void {
    const { name } = status.options;
    if (status.state === 'caught-up') status.position = this.position.value;
    this.checkpoint.setOwnPosition(name, status.position);
    status.state = 'stopped';
    this.log.error({ err, projection: name }, 'A projection has stopped. The others go on');
    status.changes.error(status.refusal());
  }

  private async *decisionsAfter(position: Position): AsyncGenerator<StoredDecision[]> {
    const assembler = new DecisionAssembler();
    for await (const events of this.eventLog.follow(position, this.stopping.signal))
      yield events.flatMap((event) => assembler.add(event) ?? []);
  }

  private logStopped({ stream, revision, problem, message, cause }: UnreadableEvent): void {
    if (problem !== ERASED) this.log.error({ stream, revision, err: cause }, message);
  }
}
