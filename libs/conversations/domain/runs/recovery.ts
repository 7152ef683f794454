import { DecklogError, type Capability } from '../../../contracts/index.js';
import { consumeConfirmation } from '../confirmations/confirmations.js';
import type { Conversation } from '../conversation.js';
import type { ConversationEvent } from '../events.js';
import { requireObserver } from '../grants/grants.js';
import { notice } from '../messages/messages.js';
import { noticeOfImposedPolicy } from '../policy/policy.js';
import { Refusal, type Admitted } from '../requests/admitted.js';
import { reservation } from './reservation.js';

/** Starts a new run on the same native session. It sends no old prompt. */
export function recover(conversation: Conversation, request: Admitted<'recover'>): ConversationEvent[] {
  const { binding, nativeHistory } = conversation;
  if (request.command.stop !== binding.stop) throw new Refusal('stop-mismatch');
  const consumed = consumeConfirmation(conversation, request);
  const { recovery } = request.lookups;
  if (recovery?.placement.seat.harness !== binding.harness) throw new Refusal('seat-unavailable');
  const hasSession = recovery.nativeSessionExists || conversation.imported?.history !== undefined;
  if (nativeHistory === 'settled' && !hasSession) throw new Refusal('native-session-missing');

  const resumes = hasSession && isWorthResuming(conversation) ? binding.nativeSession : null;
  const forgets = resumes === null && conversation.transcript.lastEntry !== null;
  return [
    consumed,
    {
      type: 'run-reserved',
      reservation: reservation(recovery.placement, request, {
        snapshotDigest: recovery.snapshotDigest,
        request: request.id,
        resumes,
        isolation: conversation.isolation,
        earlierPolicy: conversation.run.policy,
      }),
    },
    ...(forgets ? notice('The agent starts afresh. It does not remember anything above.', request) : []),
    ...noticeOfImposedPolicy(conversation, recovery.placement.seat, request),
  ];
}

export function resetNativeSession(conversation: Conversation): ConversationEvent[] {
  if (conversation.binding.state !== 'stopped') {
    throw new DecklogError(
      'refused',
      'The native session can only be reset while the agent is stopped.',
      'Force-stop first.',
    );
  }
  return conversation.nativeHistory === 'reset' ? [] : [{ type: 'native-session-reset' }];
}

/** For a controller's acts that the contract has no operation for, and that so come without a connection. */
export function requireController(
  state: Conversation | null,
  actor: string,
  capability: Capability,
  at: string,
): Conversation {
  const { conversation, grant } = requireObserver(state, actor, at);
  const controller = conversation.connections.find(
    ({ id }) => id === conversation.binding.controllerConnection,
  );
  if (controller?.grant === grant.id && grant.capabilities.includes(capability)) return conversation;
  throw new DecklogError(
    'forbidden',
    `This needs control of the conversation and the ${capability} capability.`,
    conversation.binding.admission === 'open' ? 'Take control first.' : 'Acquire recovery control first.',
  );
}

/** A first turn that was cut off is worth remembering, unless it left a file that the harness has failed to open. */
function isWorthResuming({ nativeHistory, run }: Conversation): boolean {
  if (nativeHistory !== 'none') return nativeHistory === 'settled';
  return !run.resume || run.readyAt !== null;
}
