import { LRUCache } from 'lru-cache';
import { Subject, type Observable } from 'rxjs';
import { UnreadableEvent, type EventLog } from '../../event-log/index.js';
import {
  applyDecision,
  catchUp,
  foldedOf,
  initialOf,
  type Folded,
  type Step,
  type StoredDecision,
} from '../streams/fold.js';
import { streamName, type DomainEvent, type Decider } from '../streams/stream-kind.js';
import type { Projection, ProjectionUpdate, ReadModelDatabase } from './projection.js';
import { Snapshots } from './snapshots.js';
import { StoppedStreams } from './stopped-streams.js';

const CACHED_STREAMS = 10_000;
const ABSENT_STREAMS = 1000;
const MAX_ABSENT_ID_LENGTH = 128;
const MAX_EVENTS_BETWEEN_SNAPSHOTS = 100;

export type ProjectedStep<State, F> = Step<State, F> & { id: string; at: string };

export interface StreamTables<State, F, Change> {
  /** Writes the rows of one decision, and returns what live readers are told of it. */
  write(step: ProjectedStep<State, F>): Change;
  /** A frequent event that no reader of `latest` depends on, and so is not worth a snapshot of its own. */
  isMinor?(event: F): boolean;
}

/** Folds one kind of stream with the deciders' own `evolve`, and keeps the snapshots that commands start from. */
export class StreamProjection<State, F extends DomainEvent, Change> implements Projection {
  private readonly states = new LRUCache<string, Folded<State>>({ max: CACHED_STREAMS });
  /** Streams that were looked for, and have not begun. Callers choose these ids, so their length is bounded too. */
  private readonly absent = new LRUCache<string, true>({
    max: ABSENT_STREAMS,
    maxEntrySize: MAX_ABSENT_ID_LENGTH,
    sizeCalculation: (_, id) => id.length || 1,
  });
  private readonly snapshots: Snapshots<State>;
  private readonly stopped: StoppedStreams;
  private readonly published = new Subject<Change>();
  readonly changes: Observable<Change> = this.published;

  constructor(
    private readonly log: EventLog,
    database: ReadModelDatabase,
    private readonly kind: Decider<State, F>,
    private readonly tables: StreamTables<State, F, Change>,
  ) {
    this.snapshots = new Snapshots(database);
    this.stopped = StoppedStreams.of(database);
  }

  /**
   * The state that the rows stand for. It may lack the last few minor events. A stopped stream has none, since
   * what cannot be read may have revoked a token or ended a run.
   */
  latest(id: string): Folded<State> | undefined {
    const isStopped = !this.stopped.isEmpty && this.stopped.has(streamName(this.kind, id));
    return isStopped ? undefined : this.lastReadable(id);
  }

  requireRunning(id: string): void {
    if (!this.stopped.isEmpty) this.stopped.requireRunning(streamName(this.kind, id));
  }

  lastReadable(id: string): Folded<State> | undefined {
    if (this.absent.has(id)) return undefined;
    const folded = this.states.get(id) ?? this.snapshots.load(streamName(this.kind, id));
    if (!folded) this.absent.set(id, true);
    return folded;
  }

  /** The exact state that the rows stand for, if the stream has changed lately. */
  cached(id: string): Folded<State> | undefined {
    return this.states.get(id);
  }

  async prepare(decisions: StoredDecision[]): Promise<ProjectionUpdate> {
    const prefix = streamName(this.kind, '');
    const steps: ProjectedStep<State, F>[] = [];
    const reached = new Map<string, Folded<State>>();
    const dueSnapshots = new Map<string, Folded<State>>();
    for (const decision of decisions.filter(({ last }) => last.stream.startsWith(prefix))) {
      const id = decision.last.stream.slice(prefix.length);
      const follows = decision.last.revision - decision.events.length;
      const before = reached.get(id) ?? (await this.load(id, follows));
      if (before.head.revision !== follows) {
        const place = { stream: decision.last.stream, revision: before.head.revision + 1 };
        throw new UnreadableEvent(place, 'is missing, or was not written by Decklog');
      }
      const step = { id, at: decision.last.metadata.at, ...applyDecision(this.kind, before.state, decision) };
      steps.push(step);
      reached.set(id, foldedOf(step));
      if (this.deservesSnapshot(step)) dueSnapshots.set(decision.last.stream, foldedOf(step));
    }

    let changes: Change[] = [];
    return {
      write: () => {
        changes = steps.map((step) => this.tables.write(step));
        for (const [stream, folded] of dueSnapshots) this.snapshots.save(stream, folded);
      },
      publish: () => {
        for (const [id, folded] of reached) {
          this.states.set(id, folded);
          this.absent.delete(id);
        }
        for (const change of changes) this.published.next(change);
      },
    };
  }

  private load(id: string, revision: number): Promise<Folded<State>> {
    return catchUp(this.log, this.kind, id, this.latest(id) ?? initialOf(this.kind), revision);
  }

  private deservesSnapshot({ events, head }: Step<State, F>): boolean {
    const passedInterval = head.revision % MAX_EVENTS_BETWEEN_SNAPSHOTS < events.length;
    return passedInterval || !events.every((event) => this.tables.isMinor?.(event));
  }
}
