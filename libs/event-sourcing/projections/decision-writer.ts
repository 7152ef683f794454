import { LRUCache } from 'lru-cache';
import {
  EventLog,
  LOG_FORMAT,
  NewerLog,
  requireReadable,
  UnreadableEvent,
  type Position,
  type StoredEvent,
} from '../../event-log/index.js';
import {
  applyDecision,
  catchUp,
  categoryOf,
  foldedOf,
  idOf,
  initialOf,
  type DomainEvent,
  type Folded,
  type StoredDecision,
} from '../streams/decider.js';
import { erasuresIn, erasureStreams, type ErasureEvent, type HeldErasure } from '../streams/erasures.js';
import { ReadModel, type ProjectedStep, type Reader, type Store } from './projection.js';
import { isStorageFault } from './sql.js';
import { States } from './states.js';

type AnyStates = States<unknown, DomainEvent>;
type AnyStep = ProjectedStep<unknown, DomainEvent>;

/** Some projections, and the checkpoint that moves with their rows. */
export interface Lane {
  /** Asked for anew at each try. */
  members(): ReadModel<unknown>[];
  /** Runs in the transaction. */
  moveCheckpoint(last: StoredEvent): void;
  /** Runs in the same tick as the commit. */
  onCommit(position: Position): void;
  /** The states that a rebuild has reached, which are older than the snapshots. */
  reached?: LRUCache<string, Folded<unknown>>;
}

interface Listener {
  onStreamStopped(event: UnreadableEvent): void;
  onProjectionFailed(projection: ReadModel<unknown>, error: unknown): void;
}

class ProjectionFault extends Error {
  constructor(
    readonly projection: ReadModel<unknown>,
    readonly last: StoredEvent,
    cause: unknown,
  ) {
    super('A projection threw.', { cause });
  }
}

/** Folds decisions once for all the projections of a lane. Rows and checkpoint commit together, so none is applied twice. */
export class DecisionWriter {
  private readonly transaction: (write: () => void) => void;

  constructor(
    private readonly log: EventLog,
    private readonly store: Store,
    private readonly statesByCategory: Map<string, AnyStates>,
    private readonly listener: Listener,
  ) {
    this.transaction = store.database.transaction((write: () => void) => write());
  }

  /** What fails is left out of the next try: the stream of an event that cannot be read, or the projection that threw. */
  async write(lane: Lane, decisions: StoredDecision[]): Promise<void> {
    const last = decisions.at(-1)?.last;
    if (!last) return;
    const newer = decisions.find((decision) => decision.last.metadata.format > LOG_FORMAT);
    if (newer) throw new NewerLog(newer.last);
    const stops = new Map<string, UnreadableEvent>();
    while (true) {
      const steps = await this.fold(lane, decisions, stops);
      try {
        this.commit(lane, steps, [...stops.values()], last);
        return;
      } catch (fault) {
        if (!(fault instanceof ProjectionFault)) throw fault;
        const { projection, last: place, cause } = fault;
        if (projection instanceof States || projection.status.options.stopsStreams)
          stops.set(
            place.stream,
            new UnreadableEvent(place, 'ends a decision that the read models cannot hold', cause),
          );
        else this.listener.onProjectionFailed(projection, cause);
      }
    }
  }

  /** An erased stream may be deleted at any moment, and half of it be gone. So a replay knows of it before it begins. */
  async stopErased(): Promise<void> {
    const { stopped } = this.store;
    const stops = stopped.lackedOf((await erasuresIn(this.log)).filter(({ certificate }) => certificate));
    if (stops.length === 0) return;
    this.transaction(() => stops.forEach((stop) => stopped.write(stop)));
    stopped.load();
    for (const stop of stops) this.listener.onStreamStopped(stop);
  }

  private async fold(
    lane: Lane,
    decisions: StoredDecision[],
    stops: Map<string, UnreadableEvent>,
  ): Promise<StoredDecision[]> {
    const reached = lane.reached ?? new Map<string, Folded<unknown>>();
    // The lane of those that are caught up has the states of every kind among its members.
    const isRead = (category: string): boolean =>
      !lane.reached || lane.members().some(({ reads }) => reads.some((one) => one.category === category));
    const steps: StoredDecision[] = [];
    for (const decision of decisions) {
      const { stored, last } = decision;
      const { stream, revision } = last;
      if (revision >= ((stops.get(stream) ?? this.store.stopped.find(stream))?.revision ?? Infinity))
        continue;
      try {
        for (const event of stored) requireReadable(event);
        const category = categoryOf(stream);
        const states = isRead(category) ? this.statesByCategory.get(category) : undefined;
        const step = states && (await this.stepOf(states, decision, reached.get(stream)));
        if (step) reached.set(stream, foldedOf(step));
        steps.push(step ?? decision);
        if (step && category === erasureStreams.category) {
          const [{ erasure }] = step.events as [ErasureEvent];
          const changed = (step.state as HeldErasure[]).filter(({ id }) => id === erasure);
          for (const stop of this.store.stopped.lackedOf(changed)) stops.set(stop.stream, stop);
        }
      } catch (error) {
        if (!(error instanceof UnreadableEvent)) throw error;
        stops.set(stream, error);
      }
    }
    return steps;
  }

  private async stepOf(
    states: AnyStates,
    decision: StoredDecision,
    reached?: Folded<unknown>,
  ): Promise<AnyStep> {
    const { decider } = states;
    const { stored, last } = decision;
    const id = idOf(last.stream);
    const follows = last.revision - stored.length;
    const unlessAhead = (folded?: Folded<unknown>): Folded<unknown> | undefined =>
      folded && folded.head.revision <= follows ? folded : undefined;
    const from = unlessAhead(reached) ?? unlessAhead(states.lastReadable(id)) ?? initialOf(decider);
    const { state, head } =
      from.head.revision === follows ? from : await catchUp(this.log, decider, id, from, follows);
    if (head.revision !== follows)
      throw new UnreadableEvent(
        { stream: last.stream, revision: head.revision + 1 },
        'is missing, or was not written by Decklog',
      );
    const step = applyDecision(decider, state, decision);
    const isMinor = step.events.every((event) => states.isMinor?.(event));
    return Object.assign(step, { id, at: last.metadata.at, isMinor, stored, last }) as AnyStep;
  }

  private commit(lane: Lane, steps: StoredDecision[], stops: UnreadableEvent[], last: StoredEvent): void {
    const { store } = this;
    const afterCommit: (() => void)[] = [];
    Object.assign(store, { afterCommit, firstAfterCommit: [] });
    try {
      this.transaction(() => {
        this.apply(lane.members(), steps as AnyStep[]);
        for (const stop of stops) store.stopped.write(stop);
        lane.moveCheckpoint(last);
      });
    } finally {
      store.afterCommit = null;
    }
    if (stops.length > 0) store.stopped.load();
    for (const action of [...store.firstAfterCommit.splice(0), ...afterCommit]) action();
    for (const stop of stops) this.listener.onStreamStopped(stop);
    lane.onCommit(last.position);
  }

  private apply(members: ReadModel<unknown>[], steps: AnyStep[]): void {
    const readers = new Map<string, { projection: ReadModel<unknown>; reader: Reader }[]>();
    for (const projection of members) {
      for (const reader of projection.reads)
        readers.set(reader.category, [...(readers.get(reader.category) ?? []), { projection, reader }]);
      if (steps[0]) blaming(projection, steps[0], () => projection.readAll?.(steps));
    }
    const dueSnapshots = new Map<string, [AnyStates, AnyStep]>();
    for (const step of steps) {
      const category = categoryOf(step.last.stream);
      const states = this.statesByCategory.get(category);
      for (const { projection, reader } of readers.get(category) ?? []) {
        if (step.isMinor && reader.skipsMinor) continue;
        blaming(projection, step, () => reader.read(step));
        if (projection === states && states.deservesSnapshot(step))
          dueSnapshots.set(step.last.stream, [states, step]);
      }
    }
    for (const [states, step] of dueSnapshots.values())
      blaming(states, step, () => states.saveSnapshot(step));
  }
}

function blaming(projection: ReadModel<unknown>, { last }: StoredDecision, write: () => void): void {
  try {
    write();
  } catch (error) {
    throw isStorageFault(error) ? error : new ProjectionFault(projection, last, error);
  }
}
