import type {
  CheckoutObservation,
  NumberedObservation,
  Observation,
  StopObservation,
} from '../../../contracts/index.js';
import type { CommandContext } from '../../../event-sourcing/index.js';
import { observeGate } from '../approvals/approvals.js';
import { observeCheckout } from '../checkout/checkout.js';
import { observeCompaction } from '../compaction/compaction.js';
import type { Conversation } from '../conversation.js';
import type { ConversationEvent } from '../events.js';
import { notice, observeMessage } from '../messages/messages.js';
import { observeTurn } from '../queue/turns.js';
import { forceStopUnasked } from '../stops/begin-stop.js';
import { observeStop } from '../stops/conclude-stop.js';

/** Decides what a host reports. An observation that is repeated, or that speaks of an earlier run, gives nothing. */
export function observe(
  conversation: Conversation,
  { execution, incarnation, number, observation }: NumberedObservation,
  context: CommandContext,
): ConversationEvent[] {
  const { binding, run } = conversation;
  if (execution !== binding.execution) return [];
  // A later incarnation can report nothing of this run but its end.
  if (incarnation !== run.incarnation)
    return observation.type === 'cohort-ended' ? observeStop(conversation, observation, context) : [];
  if (number <= run.observed) return [];
  const events = isOfStop(observation)
    ? observeStop(conversation, observation, context)
    : observeRun(conversation, observation, context);
  return events.map((event, index) => (index === events.length - 1 ? { observed: number, ...event } : event));
}

function isOfStop(observation: Observation): observation is StopObservation {
  return 'stop' in observation;
}

function isOfCheckout(observation: Observation): observation is CheckoutObservation {
  return 'edge' in observation || observation.type === 'worktree-opened';
}

function observeRun(
  conversation: Conversation,
  observation: Exclude<Observation, StopObservation>,
  context: CommandContext,
): ConversationEvent[] {
  if (isOfCheckout(observation)) return observeCheckout(conversation, observation);
  if (conversation.run.writtenOff) return [];
  switch (observation.type) {
    case 'harness-ready':
      return conversation.binding.state === 'reserved' ? [{ type: 'run-activated' }] : [];
    case 'harness-lost': {
      const stopping = forceStopUnasked(conversation, 'harness-lost', context);
      return stopping.length > 0 ? [...notice(observation.problem, context), ...stopping] : [];
    }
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
    case 'decision-requested':
    case 'decision-withdrawn':
      return observeGate(conversation, observation, context);
    default:
      return observeMessage(conversation, observation, context);
  }
}
