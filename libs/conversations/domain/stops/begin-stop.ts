import type { Binding, Stop } from '../../../contracts/index.js';
import type { CommandContext } from '../../../event-sourcing/index.js';
import { returnedDraftId, returnQueueAsDrafts } from '../prompts/queue.js';
import type { Conversation, Evolvers } from '../state/conversation.js';
import type { ConversationEvent, StopEvent } from '../state/events.js';
import { isBeingForceStopped } from '../state/queries.js';
import type { Admitted } from '../state/request.js';
import type { StopCause } from '../state/shapes.js';
import { notice } from '../turns/messages.js';
import { consumeConfirmation } from './confirmations.js';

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

/** It may be stored long after it was asked for, when that run has ended in some other way. */
export function recordEmergencyStop(
  conversation: Conversation,
  asked: { run: string; actor: string; at: string },
  context: CommandContext,
): ConversationEvent[] {
  const { execution, state } = conversation.binding;
  if (execution !== asked.run || state === 'stopped' || isBeingForceStopped(conversation)) return [];
  return [
    ...notice(`${asked.actor} made an emergency stop at ${asked.at}.`, context),
    ...beginStop(conversation, { mode: 'force-stop', cause: 'requested' }, context),
  ];
}

export const stopEvolvers: Evolvers<StopEvent> = {
  'stop-requested'(conversation, { stop: id, mode, cause }, at) {
    const { binding, run, questions } = conversation;
    Object.assign(binding, { stop: id, admission: 'closed' });
    const hadQuestions = questions.length > 0;
    run.stopping = { id, mode, cause, begun: null, hadQuestions, withdrawn: [], hasProcessList: false };
    moveTo(conversation, mode === 'force-stop' ? 'stopping' : binding.state, at);
  },
  // It only lists the prompts that its own decision gave back.
  'stop-fenced': () => undefined,
  'stop-begun'({ run }, { incarnation }, at) {
    run.hostAway = false;
    if (run.stopping) run.stopping.begun = { at, incarnation };
  },
  'stop-unproved'(conversation, { proof }, at) {
    const { run } = conversation;
    if (run.stopping?.mode === 'force-stop') run.writtenOff = true;
    if (run.stopping) run.stopping.hasProcessList = proof?.kind === 'cohortProof';
    moveTo(conversation, 'uncertain', at);
  },
  'stop-stranded': (conversation, _event, at) => moveTo(conversation, 'uncertain', at),
  'admission-reopened'(conversation, _event, at) {
    Object.assign(conversation.binding, { admission: 'open', stop: null });
    conversation.run.stopping = null;
    moveTo(conversation, 'active', at);
  },
  'run-stopped': (conversation, _event, at) => moveTo(conversation, 'stopped', at),
  'run-deemed-stopped': (conversation, _event, at) => moveTo(conversation, 'stopped', at),
};

function moveTo(conversation: Conversation, state: Binding['state'], at: string): void {
  conversation.binding.state = state;
  conversation.lastActivityAt = at;
  if (state === 'stopped') conversation.run.writtenOff = true;
}
