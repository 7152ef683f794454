import { Subject, type Observable } from 'rxjs';
import { DecklogError } from '../../contracts/index.js';
import { BEFORE_FIRST_EVENT, EventLog, type Position } from '../../event-log/index.js';
import type { Decider, DomainEvent, Step, StoredDecision } from '../streams/decider.js';
import { StoppedStreams } from './checkpoint.js';
import { ReadModelsDamaged, Sql, type ReadModelDatabase } from './sql.js';

export interface ProjectionOptions {
  name: string;
  /** Raise it when the same events should give other rows. The projection is then rebuilt, and no other. */
  version: number;
  /** The SQL that creates its tables. A change to it rebuilds the projection too. */
  tables?: string;
  /** For one that commands cannot do without. What it cannot hold then stops that one stream, and it goes on. */
  stopsStreams?: true;
}

export type ProjectionClass<Model extends ReadModel<unknown> = ReadModel<unknown>> = new (
  status: ProjectionStatus,
) => Model;

/** Every class that has the decorator. */
export const PROJECTIONS = new Map<ProjectionClass, ProjectionOptions>();

/** Has the server keep this class's tables, and provide it to whatever asks for it. No module need list it. */
export function Projection(options: ProjectionOptions): (model: ProjectionClass) => void {
  return (model) => void PROJECTIONS.set(model, options);
}

/** One decision, with the state of its stream before and after. */
export interface ProjectedStep<State, E> extends Step<State, E>, StoredDecision {
  id: string;
  at: string;
  after: NonNullable<State>;
  state: NonNullable<State>;
  /** Whether all its events are of the frequent sort that few readers care for, such as streamed text. */
  isMinor: boolean;
}

export interface Reader {
  category: string;
  skipsMinor?: true;
  read(step: ProjectedStep<unknown, DomainEvent>): void;
}

/** Reads each decision of one kind of stream, in the order of the log. */
export function onEvery<State, E extends DomainEvent>(
  { category }: Decider<State, E>,
  read: (step: ProjectedStep<State, E>) => void,
): Reader {
  return { category, read };
}

/** The same, without the minor decisions. */
export function on<State, E extends DomainEvent>(
  decider: Decider<State, E>,
  read: (step: ProjectedStep<State, E>) => void,
): Reader {
  return { ...onEvery(decider, read), skipsMinor: true };
}

/** What the projections of one database share. */
export interface Store {
  database: ReadModelDatabase;
  stopped: StoppedStreams;
  onDamage: (damage: ReadModelsDamaged) => void;
  /** What is to be done once the open transaction has committed. Null outside one. */
  afterCommit: (() => void)[] | null;
  /** What is to be done before that, so that every subscriber finds every state up to date. */
  firstAfterCommit: (() => void)[];
}

/** How one projection stands. */
export class ProjectionStatus {
  state: 'caught-up' | 'rebuilding' | 'stopped' = 'caught-up';
  /** Its own checkpoint. One that is caught up shares that of the others. */
  position: Position = BEFORE_FIRST_EVENT;
  readonly changes = new Subject<unknown>();

  constructor(
    readonly options: ProjectionOptions,
    readonly store: Store,
  ) {}

  /** Half a table would give wrong answers, so it gives none. */
  requireCaughtUp(): void {
    if (this.state !== 'caught-up') throw this.refusal();
  }

  refusal(): DecklogError {
    const [problem, remedy] =
      this.state === 'stopped'
        ? ['has stopped on an error', "The server's log has the error. A restart tries again."]
        : ['is being rebuilt', 'Nothing is lost. Try again shortly.'];
    return new DecklogError('unavailable', `The ${this.options.name} projection ${problem}.`, remedy);
  }
}

/** The base of a projection. It is given no other, so that it can be rebuilt, or fail, alone. */
export abstract class ReadModel<Change = never> {
  abstract readonly reads: Reader[];
  /** For a projection of every stream alike. It is given all the decisions of a transaction, as they are stored. */
  readAll?(decisions: StoredDecision[]): void;
  /** For one that keeps some of what it has read in memory alone. At a start, it reads that again from the log. */
  recall?(log: EventLog, through: Position): Promise<void>;
  /** Whether it knows that nobody is waiting to hear of a decision. Many of those are then projected together. */
  canWait?(decision: StoredDecision): boolean;
  /** What it publishes. It ends with an error if the projection stops. */
  readonly changes: Observable<Change>;
  protected readonly sql: Sql;

  constructor(readonly status: ProjectionStatus) {
    const { store } = status;
    const check = (): void => (store.afterCommit ? undefined : status.requireCaughtUp());
    this.sql = new Sql(store.database, { check, onDamage: store.onDamage });
    this.changes = status.changes as Observable<Change>;
  }

  /** Subscribers hear of it in the same tick as the commit, so none finds rows that it will not be told of. */
  protected publish(change: Change): void {
    this.status.store.afterCommit?.push(() => this.status.changes.next(change));
  }
}
