import { Injectable } from '@nestjs/common';
import { EventLog, type Position } from '../../event-log/index.js';
import { Projector } from '../projections/projector.js';
import { States } from '../projections/states.js';
import type { CommandContext, DomainEvent, Metadata } from '../streams/decider.js';
import type { Folded, Step } from '../streams/fold.js';
import { CommandLoop } from './command-loop.js';

export type Decide<State, E> = (state: State, context: CommandContext) => E[];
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
