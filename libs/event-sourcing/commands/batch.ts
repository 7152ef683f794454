import { randomUUID } from 'node:crypto';
import {
  appendSize,
  AppendTooLarge,
  MAX_APPEND_BYTES,
  seal,
  type NewEvent,
  type Position,
} from '../../event-log/index.js';
import {
  encodeEvent,
  streamName,
  type CommandContext,
  type Decider,
  type DomainEvent,
} from '../streams/decider.js';
import { applyEvents, type Folded, type Step } from '../streams/fold.js';
import type { Metadata } from '../streams/metadata.js';

export interface Waiting<State, E> {
  metadata: Metadata;
  needsDurableState: boolean;
  decide: (folded: Folded<State>, context: CommandContext) => E[] | Promise<E[]>;
  resolve: (step: Step<State, E>) => void;
  reject: (reason: unknown) => void;
}

export interface Batch<State> {
  events: NewEvent[];
  folded: Folded<State>;
  /** One for each command that the batch took from the front of the line, to call once it is committed. */
  answers: ((position: Position) => void)[];
}

/** Decides waiting commands in turn, each on the state that the last one left, until one append is full. */
export async function decideBatch<State, E extends DomainEvent>(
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
      const { events, head } = seal(streamName(decider, id), batch.folded.head, payloads, {
        at,
        ...command.metadata,
      });
      const bytes = appendSize(events);
      if (bytes > MAX_APPEND_BYTES) throw new AppendTooLarge(bytes);
      if (batchBytes + bytes > MAX_APPEND_BYTES) break;

      const transition = applyEvents(decider, batch.folded.state, decided, at);
      batchBytes += bytes;
      batch.events.push(...events);
      batch.folded = { ...batch.folded, state: transition.state, head };
      batch.answers.push((position) => command.resolve({ head, position, ...transition }));
    } catch (refusal) {
      batch.answers.push(() => command.reject(refusal));
    }
  }
  return batch;
}
