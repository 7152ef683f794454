import { MAX_PART_CODE_UNITS, type NumberedObservation, type Observation } from '../../../contracts/index.js';
import type { CommandContext } from '../../../event-sourcing/index.js';
import type { Conversation } from '../state/conversation.js';
import type { ConversationEvent } from '../state/events.js';
import { forceStopUnasked } from '../stops/begin-stop.js';
import { observeStop } from '../stops/conclude-stop.js';
import { observeGate } from '../turns/approvals.js';
import { observeCheckout } from '../turns/checkout.js';
import { observeCompaction } from '../turns/compaction.js';
import { notice, observeMessage } from '../turns/messages.js';
import { observeTurn } from '../turns/turns.js';
import { observeUnprompted } from '../turns/unprompted.js';

/** Decides what a host reports. An observation that is repeated, or that speaks of an earlier run, gives nothing. */
export function observe(
  conversation: Conversation,
  { execution, incarnation, number, observation }: NumberedObservation,
  context: CommandContext,
): ConversationEvent[] {
  const { binding, run } = conversation;
  if (execution !== binding.execution) return [];
  // A later instance of the host can report nothing of this run but its end.
  if (incarnation !== run.incarnation)
    return observation.type === 'cohort-ended' ? observeStop(conversation, observation, context) : [];
  if (number <= run.observed) return [];
  const events = observeRun(conversation, observation, context);
  return events.map((event, index) => (index === events.length - 1 ? numberedAs(number, event) : event));
}

/** Streamed text has its keys in order, which is quicker to hash, and lets the embedded log store it short. */
function numberedAs(observed: number, event: ConversationEvent): ConversationEvent {
  if (event.type !== 'text-streamed') return { observed, ...event };
  const { block, kind, message, text, type } = event;
  return { block, kind, message, observed, text, type };
}

function observeRun(
  conversation: Conversation,
  observation: Observation,
  context: CommandContext,
): ConversationEvent[] {
  if ('stop' in observation) return observeStop(conversation, observation, context);
  if ('edge' in observation || observation.type === 'worktree-opened')
    return observeCheckout(conversation, observation);
  if (conversation.run.writtenOff) return [];
  switch (observation.type) {
    case 'harness-ready':
      return conversation.binding.state === 'reserved' ? [{ type: 'run-activated' }] : [];
    case 'harness-lost': {
      const stopping = forceStopUnasked(conversation, 'harness-lost', context);
      return stopping.length > 0 ? [...notice(observation.problem, context), ...stopping] : [];
    }
    case 'context-measured':
    case 'usage-measured':
    case 'native-entries-found':
      return [observation];
    case 'compaction-ended':
      return observeCompaction(conversation, observation, context);
    case 'attachments-delivered':
    case 'prompt-refused':
    case 'prompt-acknowledged':
    case 'turn-started':
    case 'turn-settled':
      return observeTurn(conversation, observation, context);
    case 'own-turn-started':
    case 'own-turn-ended':
    case 'background-changed':
      return observeUnprompted(conversation, observation, context);
    case 'question-asked':
    case 'decision-requested':
    case 'decision-withdrawn':
      return observeGate(conversation, observation, context);
    default:
      return observeMessage(conversation, observation, context);
  }
}

type Waiting = { numbered: NumberedObservation };

/** Groups neighbouring pieces of one block of text. Each group costs one event, so a server that is behind catches up. */
export function groupText<Item extends Waiting>(line: Item[]): [Item, ...Item[]][] {
  const groups: [Item, ...Item[]][] = [];
  let length = 0;
  for (const item of line) {
    const group = groups.at(-1);
    length += textOf(item.numbered).length;
    if (group && length <= MAX_PART_CODE_UNITS && isOfSameBlock(group[0].numbered, item.numbered)) {
      group.push(item);
    } else {
      groups.push([item]);
      length = textOf(item.numbered).length;
    }
  }
  return groups;
}

/** A host that repeats itself may be grouped otherwise than before, so what is stored already is left out first. */
export function observeGroup(
  conversation: Conversation,
  group: [Waiting, ...Waiting[]],
  context: CommandContext,
): ConversationEvent[] {
  const [{ numbered: first }] = group;
  if (group.length === 1 || first.observation.type !== 'text-streamed')
    return observe(conversation, first, context);
  let [number, text] = [conversation.run.observed, ''];
  for (const { numbered } of group)
    if (numbered.number > number) [number, text] = [numbered.number, text + textOf(numbered)];
  return observe(conversation, { ...first, number, observation: { ...first.observation, text } }, context);
}

function textOf({ observation }: NumberedObservation): string {
  return observation.type === 'text-streamed' ? observation.text : '';
}

function isOfSameBlock(one: NumberedObservation, other: NumberedObservation): boolean {
  return (
    one.execution === other.execution &&
    one.incarnation === other.incarnation &&
    one.observation.type === 'text-streamed' &&
    other.observation.type === 'text-streamed' &&
    one.observation.message === other.observation.message &&
    one.observation.block === other.observation.block
  );
}
