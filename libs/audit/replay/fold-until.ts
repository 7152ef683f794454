import { DecklogError } from '../../contracts/index.js';
import type { EventLog } from '../../event-log/index.js';
import {
  applyDecision,
  DecisionAssembler,
  type DomainEvent,
  type StoredDecision,
  type Decider,
} from '../../event-sourcing/index.js';

/** A revision, or a time in milliseconds. With neither, the end of the stream. */
export interface ReplayPoint {
  revision?: number;
  time?: number;
}

export interface Reached<State> {
  state: State;
  decision: StoredDecision;
}

/** No state ever held half a decision, so a revision inside one stands for its end. */
export async function foldUntil<State, F extends DomainEvent>(
  log: EventLog,
  kind: Decider<State, F>,
  stream: string,
  { revision = Infinity, time = Infinity }: ReplayPoint,
  onStep?: (after: State) => void,
): Promise<Reached<State>> {
  const assembler = new DecisionAssembler();
  let reached: Reached<State> | undefined;
  let begins = '';
  for await (const event of log.read(stream)) {
    begins ||= event.metadata.at;
    if (Date.parse(event.metadata.at) > time) break;
    const decision = assembler.add(event);
    if (!decision) continue;
    const { after, state } = applyDecision(kind, reached ? reached.state : kind.initial, decision);
    onStep?.(after);
    reached = { state, decision };
    if (event.revision >= revision) break;
  }
  if (!reached) throw new DecklogError('invalid_input', `${stream} begins later, at ${begins}.`);
  return reached;
}
