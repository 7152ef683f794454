import type { Stop } from '../../../contracts/index.js';
import type { CommandContext } from '../../../event-sourcing/index.js';
import { consumeConfirmation } from '../confirmations/confirmations.js';
import type { Conversation } from '../conversation.js';
import type { ConversationEvent } from '../events.js';
import { returnedDraftId } from '../queue/queue-events.js';
import { returnQueueAsDrafts } from '../queue/return-queue.js';
import type { Admitted } from '../requests/admitted.js';
import type { StopCause } from './stop-events.js';

interface StopOrder {
  mode: Stop['mode'];
  cause: StopCause;
  /** The client's request, whose receipt follows the stop. */
  request?: string;
  revokedConnection?: string;
}

export function interrupt(conversation: Conversation, request: Admitted<'interrupt'>): ConversationEvent[] {
  return beginStop(conversation, { mode: 'interrupt', cause: 'requested', request: request.id }, request);
}

export function forceStop(conversation: Conversation, request: Admitted<'force-stop'>): ConversationEvent[] {
  return [
    consumeConfirmation(conversation, request),
    ...beginStop(conversation, { mode: 'force-stop', cause: 'requested', request: request.id }, request),
  ];
}

/** A force-stop that no client asked for. Where one is under way or done, there is nothing to add. */
export function forceStopUnasked(
  conversation: Conversation,
  cause: StopCause,
  context: CommandContext,
): ConversationEvent[] {
  if (conversation.binding.state === 'stopped' || isBeingForceStopped(conversation)) return [];
  return beginStop(conversation, { mode: 'force-stop', cause }, context);
}

/** Every stop starts alike: one append closes admission and gives the waiting prompts back. */
export function beginStop(
  conversation: Conversation,
  { mode, cause, request, revokedConnection }: StopOrder,
  context: CommandContext,
): ConversationEvent[] {
  const stop = `${context.id}.stop`;
  const returns = returnQueueAsDrafts(conversation, mode);
  return [
    {
      type: 'stop-requested',
      stop,
      mode,
      cause,
      request: request ?? null,
      revokedConnection: revokedConnection ?? null,
    },
    ...returns,
    {
      type: 'stop-fenced',
      stop,
      queueDrafts: returns
        .filter(({ type }) => type === 'prompt-returned')
        .map(({ item }) => returnedDraftId(item)),
      queueFailures: returns.filter(({ type }) => type === 'prompt-abandoned').map(({ item }) => item),
    },
  ];
}

export function currentStop({ stops, binding }: Conversation): Stop | undefined {
  return stops.find(({ id }) => id === binding.stop);
}

export function isBeingForceStopped({ binding }: Conversation): boolean {
  return binding.state === 'stopping';
}

/** A revocation closes admission too, but lets the turn go on. */
export function isTurnBeingStopped(conversation: Conversation): boolean {
  return (currentStop(conversation)?.mode ?? 'revocation') !== 'revocation';
}
