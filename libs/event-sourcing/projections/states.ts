import { LRUCache } from 'lru-cache';
import { filter, firstValueFrom, map, startWith, Subject } from 'rxjs';
import { DecklogError } from '../../contracts/index.js';
import { StreamCache } from '../../event-log/index.js';
import {
  categoryOf,
  foldedOf,
  idOf,
  streamName,
  type Decider,
  type DomainEvent,
  type Folded,
} from '../streams/decider.js';
import { onEvery, ReadModel, type ProjectedStep, type Reader } from './projection.js';
import { Sql } from './sql.js';

const ABSENT_STREAMS = 1000;
const MAX_ABSENT_ID_LENGTH = 128;
const MAX_EVENTS_BETWEEN_SNAPSHOTS = 100;

/**
 * The projection that keeps the state of each stream of one kind, as its decider's own `evolve` gives it. Commands
 * start from it, so it is always caught up before anything is served. Raise its version when the state changes shape.
 */
export abstract class States<State, E extends DomainEvent> extends ReadModel<ProjectedStep<State, E>> {
  abstract readonly decider: Decider<State, E>;
  /** The id of each stream that is erased from now on, for whoever keeps something of it in memory. */
  readonly erased = new Subject<string>();
  private readonly snapshots = new Sql(this.status.store.database, { onDamage: this.status.store.onDamage });
  private readonly recent = new StreamCache<string, Folded<State>>();
  /** Streams that were looked for, and have not begun. Callers choose these ids, so their length is bounded too. */
  private readonly absent = new LRUCache<string, true>({
    max: ABSENT_STREAMS,
    maxEntrySize: MAX_ABSENT_ID_LENGTH,
    sizeCalculation: (_, id) => id.length || 1,
  });

  private readers?: Reader[];

  get reads(): Reader[] {
    return (this.readers ??= [onEvery(this.decider, (step) => this.note(step))]);
  }

  /** A frequent event that no reader of `find` depends on. It is not among the `changes`, nor worth a snapshot of its own. */
  isMinor?(event: E): boolean;

  /** Whether a server that starts must look at the stream: it has a timer to set, or something to stop. */
  protected hasPendingWork?(state: NonNullable<State>): boolean;

  /** Whether the stream's work is over, so that its state can leave memory once nobody asks for it. */
  protected isAtRest?(state: State): boolean;

  protected missing(): DecklogError {
    return new DecklogError('not_found', `There is no such ${this.decider.category}.`);
  }

  /** It may lack the last few minor events. A stopped stream has none: what cannot be read may have revoked a token. */
  latest(id: string): Folded<State> | undefined {
    const { stopped } = this.status.store;
    return !stopped.isEmpty && stopped.find(streamName(this.decider, id)) ? undefined : this.lastReadable(id);
  }

  find(id: string): NonNullable<State> | undefined {
    return this.latest(id)?.state ?? undefined;
  }

  require(id: string): NonNullable<State> {
    return this.existing(this.find(id));
  }

  existing(state: State | undefined): NonNullable<State> {
    if (state === undefined || state === null) throw this.missing();
    return state;
  }

  /** Throws if the stream is stopped at an unreadable event. */
  requireRunning(id: string): void {
    const { stopped } = this.status.store;
    if (!stopped.isEmpty) stopped.requireRunning(streamName(this.decider, id));
  }

  lastReadable(id: string): Folded<State> | undefined {
    if (this.absent.has(id)) return undefined;
    const folded = this.recent.get(id) ?? loadSnapshot<State>(this.snapshots, streamName(this.decider, id));
    if (!folded) this.absent.set(id, true);
    return folded;
  }

  /** The exact state, if the stream has changed lately. */
  cached(id: string): Folded<State> | undefined {
    return this.recent.get(id);
  }

  withPendingWork(): string[] {
    return this.idsWhere('pending');
  }

  startingWith(start: string, limit: number): string[] {
    const first = streamName(this.decider, start);
    const sql = 'SELECT stream FROM snapshots WHERE stream BETWEEN ? AND ? ORDER BY stream LIMIT ?';
    const streams = this.snapshots.column<string>(sql, first, `${first}~`, limit);
    return streams.map((stream) => start + stream.slice(first.length));
  }

  until(id: string, holds: (state: NonNullable<State>) => boolean): Promise<NonNullable<State>> {
    return firstValueFrom(
      this.changes.pipe(
        filter((step) => step.id === id),
        map(({ state }) => state),
        startWith(this.find(id)),
        filter((state): state is NonNullable<State> => state !== undefined && holds(state)),
      ),
    );
  }

  deservesSnapshot({ events, head, isMinor }: ProjectedStep<State, E>): boolean {
    return !isMinor || head.revision % MAX_EVENTS_BETWEEN_SNAPSHOTS < events.length;
  }

  saveSnapshot(step: ProjectedStep<State, E>): void {
    this.snapshots.run(
      'INSERT INTO snapshots VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET pending = excluded.pending, folded = excluded.folded',
      step.last.stream,
      Number(this.hasPendingWork?.(step.state) ?? false),
      JSON.stringify(foldedOf(step)),
    );
  }

  forget(stream: string): void {
    if (categoryOf(stream) !== this.decider.category) return;
    this.recent.delete(idOf(stream));
    this.erased.next(idOf(stream));
  }

  deleteSnapshots(): void {
    this.snapshots.run('DELETE FROM snapshots WHERE stream GLOB ?', streamName(this.decider, '*'));
  }

  /** Oldest first. */
  protected idsWhere(condition: 'pending' | 'TRUE'): string[] {
    return this.snapshots
      .column<string>(
        `SELECT stream FROM snapshots WHERE ${condition} AND stream GLOB ? ORDER BY rowid`,
        streamName(this.decider, '*'),
      )
      .map(idOf);
  }

  /** Runs once a step has committed, before anyone hears of any step of its transaction. */
  protected remember(step: ProjectedStep<State, E>): void {
    this.recent.set(step.id, foldedOf(step), !this.isAtRest?.(step.state));
    this.absent.delete(step.id);
  }

  private note(step: ProjectedStep<State, E>): void {
    this.status.store.firstAfterCommit.push(() => this.remember(step));
    if (!step.isMinor) this.publish(step);
  }
}

/** For the few streams of a kind that are asked after often, such as the hosts. All are kept in memory. */
export abstract class Roster<State, E extends DomainEvent> extends States<State, E> {
  private loaded?: Map<string, NonNullable<State>>;

  /** Oldest first. */
  get all(): ReadonlyMap<string, NonNullable<State>> {
    return (this.loaded ??= new Map(
      this.idsWhere('TRUE').flatMap((id) => (this.find(id) ? [[id, this.require(id)]] : [])),
    ));
  }

  override forget(stream: string): void {
    if (categoryOf(stream) === this.decider.category) this.loaded = undefined;
    super.forget(stream);
  }

  protected override remember(step: ProjectedStep<State, E>): void {
    super.remember(step);
    this.loaded?.set(step.id, step.state);
  }
}

export function loadSnapshot<State>(sql: Sql, stream: string): Folded<State> | undefined {
  return sql.json<Folded<State>>('SELECT folded FROM snapshots WHERE stream = ?', stream)[0];
}
