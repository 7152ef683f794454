import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { DecklogError } from '../../contracts/index.js';
import {
  appendSize,
  AppendTooLarge,
  EventLog,
  MAX_APPEND_BYTES,
  RevisionConflict,
  seal,
  StreamCache,
  type NewEvent,
  type Position,
} from '../../event-log/index.js';
import { Projector } from '../projections/projector.js';
import { States } from '../projections/states.js';
import {
  applyEvents,
  catchUp,
  encodeEvent,
  initialOf,
  streamName,
  type CommandContext,
  type Decider,
  type DomainEvent,
  type Folded,
  type Metadata,
  type Step,
} from '../streams/decider.js';

/** What a command did to a stream that had begun. */
export type Changed<State, E> = Step<NonNullable<State>, E>;

/** The one way by which anything is appended: it loads a stream's state, decides on it, and stores the events. */
@Injectable()
export class CommandBus {
  private readonly loops = new Map<unknown, unknown>();

  constructor(
    private readonly eventLog: EventLog,
    private readonly projector: Projector,
  ) {}

  /** Resolves once the events are durable. `decide` refuses by throwing, and runs again if another server wrote first. */
  append<State, E extends DomainEvent>(
    states: States<State, E>,
    id: string,
    metadata: Metadata,
    decide: Decide<State, E>,
  ): Promise<Step<State, E>> {
    return this.loopOf(states).execute(id, metadata, decide);
  }

  /** Also waits for the projections, so that whatever is read next has the events. */
  execute<State, E extends DomainEvent>(
    states: States<State, E>,
    id: string,
    metadata: Metadata,
    decide: Decide<State, E>,
  ): Promise<Step<State, E>> {
    return this.projected(this.append(states, id, metadata, decide));
  }

  /** The same, for a stream that must have begun. */
  change<State, E extends DomainEvent>(
    states: States<State, E>,
    id: string,
    metadata: Metadata,
    decide: Decide<NonNullable<State>, E>,
  ): Promise<Changed<State, E>> {
    const ifBegun: Decide<State, E> = (state, context) => decide(states.existing(state), context);
    return this.execute(states, id, metadata, ifBegun) as Promise<Changed<State, E>>;
  }

  /** For a command that consults projections. They have caught up with the state that it is given. */
  changeWithLookups<State, E extends DomainEvent>(
    states: States<State, E>,
    id: string,
    metadata: Metadata,
    decide: (folded: Folded<NonNullable<State>>, context: CommandContext) => E[] | Promise<E[]>,
  ): Promise<Changed<State, E>> {
    const step = this.loopOf(states).executeWithLookups(id, metadata, async (folded, context) => {
      await this.projector.reach(folded.position);
      return decide({ ...folded, state: states.existing(folded.state) }, context);
    });
    return this.projected(step) as Promise<Changed<State, E>>;
  }

  async projected<Done extends { position: Position }>(appending: Done | Promise<Done>): Promise<Done> {
    const done = await appending;
    await this.projector.reach(done.position);
    return done;
  }

  private loopOf<State, E extends DomainEvent>(states: States<State, E>): CommandLoop<State, E> {
    if (!this.loops.has(states))
      this.loops.set(states, new CommandLoop(this.eventLog, states.decider, states));
    return this.loops.get(states) as CommandLoop<State, E>;
  }
}

const MAX_CONFLICTS = 50;

export type Decide<State, E> = (state: State, context: CommandContext) => E[];

export interface SnapshotSource<State> {
  latest(id: string): Folded<State> | undefined;
  /** Throws if the stream is stopped at an unreadable event. */
  requireRunning?(id: string): void;
}

/**
 * Runs commands against one kind of stream. Those that arrive while a stream's append is in flight share its
 * next append. No caller hears an outcome, a refusal included, before the events that it rests on are durable.
 */
export class CommandLoop<State, E extends DomainEvent> {
  private readonly states = new StreamCache<string, Folded<State>>();
  private readonly lines = new Map<string, Waiting<State, E>[]>();

  constructor(
    private readonly log: EventLog,
    private readonly decider: Decider<State, E>,
    private readonly snapshots: SnapshotSource<State>,
  ) {}

  /** `decide` refuses by throwing. It runs again if another server wrote first. */
  execute(id: string, metadata: Metadata, decide: Decide<State, E>): Promise<Step<State, E>> {
    return this.enqueue(id, {
      metadata,
      needsDurableState: false,
      decide: ({ state }, context) => decide(state, context),
    });
  }

  /** For a command that consults something else, such as an index, which must have caught up with the state it sees. */
  executeWithLookups(
    id: string,
    metadata: Metadata,
    decide: (folded: Folded<State>, context: CommandContext) => Promise<E[]>,
  ): Promise<Step<State, E>> {
    return this.enqueue(id, { metadata, needsDurableState: true, decide });
  }

  private enqueue(
    id: string,
    { metadata, needsDurableState, decide }: Omit<Waiting<State, E>, 'resolve' | 'reject'>,
  ): Promise<Step<State, E>> {
    return new Promise((resolve, reject) => {
      const line = this.lines.get(id) ?? [];
      line.push({ metadata, needsDurableState, decide, resolve, reject });
      if (this.lines.has(id)) return;
      this.lines.set(id, line);
      void this.serve(id, line);
    });
  }

  private async serve(id: string, line: Waiting<State, E>[]): Promise<void> {
    try {
      while (line.length > 0) await this.commitNextBatch(id, line);
    } catch (error) {
      // The whole line fails, so that no command is stored ahead of an earlier one that will be sent again.
      this.states.delete(id);
      for (const command of line) command.reject(error);
    }
    this.lines.delete(id);
  }

  private async commitNextBatch(id: string, line: Waiting<State, E>[]): Promise<void> {
    this.snapshots.requireRunning?.(id);
    let folded =
      this.states.get(id) ??
      (await catchUp(this.log, this.decider, id, this.snapshots.latest(id) ?? initialOf(this.decider)));
    for (let conflicts = 0; conflicts < MAX_CONFLICTS; conflicts += 1) {
      const batch = await decideBatch(this.decider, id, folded, line);
      const committed = await this.commit(id, folded, batch);
      if (committed) {
        if (committed.head.hash !== null) this.states.set(id, committed);
        line.splice(0, batch.answers.length);
        for (const answer of batch.answers) answer(committed.position);
        return;
      }
      folded = await catchUp(this.log, this.decider, id, folded);
    }
    throw new DecklogError(
      'busy',
      `Other writers keep changing ${streamName(this.decider, id)}.`,
      'Try again.',
    );
  }

  /** Gives nothing if the stream had moved on. A batch with no events is checked too: its refusals may be stale. */
  private async commit(
    id: string,
    from: Folded<State>,
    batch: Batch<State>,
  ): Promise<Folded<State> | undefined> {
    if (batch.events.length === 0)
      return (await catchUp(this.log, this.decider, id, from)) === from ? from : undefined;
    try {
      const position = await this.log.append(streamName(this.decider, id), from.head.revision, batch.events);
      return { state: batch.folded.state, head: batch.folded.head, position };
    } catch (error) {
      if (error instanceof RevisionConflict) return undefined;
      throw error;
    }
  }
}

interface Waiting<State, E> {
  metadata: Metadata;
  needsDurableState: boolean;
  decide: (folded: Folded<State>, context: CommandContext) => E[] | Promise<E[]>;
  resolve: (step: Step<State, E>) => void;
  reject: (reason: unknown) => void;
}

interface Batch<State> {
  events: NewEvent[];
  folded: Folded<State>;
  /** One for each command that the batch took from the front of the line, to call once it is committed. */
  answers: ((position: Position) => void)[];
}

/** Decides waiting commands in turn, each on the state that the last one left, until one append is full. */
async function decideBatch<State, E extends DomainEvent>(
  decider: Decider<State, E>,
  id: string,
  from: Folded<State>,
  line: Waiting<State, E>[],
): Promise<Batch<State>> {
  const batch: Batch<State> = { events: [], folded: from, answers: [] };
  let batchBytes = 0;
  for (const command of line) {
    if (command.needsDurableState && batch.answers.length > 0) break;
    try {
      const at = new Date().toISOString();
      const decided = await command.decide(batch.folded, { id: randomUUID(), at });
      const payloads = decided.map((event) => encodeEvent(decider, event));
      const { actor, causation, correlation } = command.metadata;
      const provenance = { at, actor, causation, correlation };
      const { events, head } = seal(streamName(decider, id), batch.folded.head, payloads, provenance);
      const bytes = appendSize(events);
      if (bytes > MAX_APPEND_BYTES) throw new AppendTooLarge(bytes);
      if (batchBytes + bytes > MAX_APPEND_BYTES) break;

      const transition = applyEvents(decider, batch.folded.state, decided, at);
      batchBytes += bytes;
      batch.events.push(...events);
      batch.folded = { state: transition.state, head, position: from.position };
      batch.answers.push((position) => command.resolve(Object.assign(transition, { head, position })));
    } catch (refusal) {
      batch.answers.push(() => command.reject(refusal));
    }
  }
  return batch;
}
