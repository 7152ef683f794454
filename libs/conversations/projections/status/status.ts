import { isBeingEdited } from '../../../contracts/being-edited.js';
import {
  CONVERSATION_REASONS,
  isBudgetReason,
  status,
  type ConversationReason,
  type ConversationStatus,
  type ModelProblem,
  type NextStep,
  type StatusState,
} from '../../../contracts/index.js';
import { NETWORK_TOOL } from '../../../contracts/intents.js';
import type { Conversation, Stopping } from '../../domain/state/conversation.js';
import type { ConversationEvent } from '../../domain/state/events.js';
import {
  isBudgetSpent,
  hasBackgroundWork,
  isLanding,
  isTurnBeingStopped,
  runningPrompt,
  waitingPrompts,
} from '../../domain/state/queries.js';
import type { StopCause } from '../../domain/state/shapes.js';
import { runningCompaction } from '../../domain/turns/compaction.js';
import type { ConversationStep } from '../conversations.js';

/** What a status depends on that the conversation's state has forgotten. */
export interface Standing {
  status: ConversationStatus | null;
  /** Why the latest prompt came to nothing, until another is sent or the agent is resumed. */
  setback: ConversationReason | null;
  /** What became of the work, until the agent is resumed. It may have been stopped already. */
  ending?: 'landed' | 'discarded' | null;
  /** Who asked for the latest stop. */
  stoppedBy: string | null;
  retry: { code: ModelProblem; next: ConversationStatus['retry'] } | null;
}

type Verdict = [state: StatusState, code: ConversationReason | null, ...next: NextStep[]];

const FRESH: Standing = { status: null, setback: null, stoppedBy: null, retry: null };
const MENDABLE: ConversationReason[] = ['land-conflict', 'land-check-failed'];
const RUN_FAILURES: StopCause[] = ['harness-lost', 'start-timed-out'];
/** Whoever ends a conversation's work in one of these ways has done with an earlier failure too. */
const ENDINGS: StopCause[] = ['requested', 'archived', 'attempt-ended'];

/**
 * The one place where a conversation's status is worked out. Without what came earlier it is still right for a
 * decision that ends a turn or a run, or asks for an approval, except that it names nobody. A status that is as it was
 * is the same object.
 */
export function standingAfter(
  step: ConversationStep,
  earlier = FRESH,
): Standing & { status: ConversationStatus } {
  const standing = { ...earlier };
  for (const event of step.events) Object.assign(standing, changesBy(event, step));
  const [state, code, ...next] = verdictOn(step.state, standing);
  const since = earlier.status?.state === state ? earlier.status.since : step.at;
  // Whoever stopped the agent may not be who archived the conversation afterwards.
  const reason = code && reasonInWords(code, code === 'archived' ? null : standing.stoppedBy);
  const retry = state === 'working' && standing.retry ? standing.retry.next : null;
  const now = Object.assign(status(state, since, reason, ...next), { code, retry });
  const kept = JSON.stringify(now) === JSON.stringify(earlier.status) && earlier.status;
  return Object.assign(standing, { status: kept || now });
}

export function reasonInWords(code: ConversationReason, stoppedBy: string | null): string {
  if (stoppedBy !== null && code === 'interrupted') return `${stoppedBy} interrupted the turn.`;
  if (stoppedBy !== null && code === 'force-stopped') return `${stoppedBy} force-stopped the agent.`;
  if (stoppedBy !== null && code === 'archived')
    return `Stopped because ${stoppedBy} archived the conversation.`;
  return CONVERSATION_REASONS[code];
}

/** A revocation has none, since it stops neither the turn nor the agent. */
export function reasonOfStop({ mode, cause }: Pick<Stopping, 'mode' | 'cause'>): ConversationReason | null {
  if (cause === 'grant-revoked' || cause === 'grant-expired') return null;
  if (cause !== 'requested') return cause;
  return mode === 'interrupt' ? 'interrupted' : 'force-stopped';
}

export function askerOf({ cause }: { cause: StopCause }, { last }: ConversationStep): string | null {
  return cause === 'requested' || cause === 'archived' ? last.metadata.actor : null;
}

function changesBy(event: ConversationEvent, step: ConversationStep): Partial<Standing> {
  switch (event.type) {
    case 'run-reserved':
    case 'prompt-dispatched':
    case 'compaction-requested':
    case 'own-turn-started':
      return { setback: null, ending: null, stoppedBy: null, retry: null };
    case 'model-retry-scheduled': {
      const { code, attempt, maxAttempts, nextAt } = event;
      return { retry: { code, next: { attempt, maxAttempts, nextAt } } };
    }
    case 'message-started':
      return event.role === 'notice' ? {} : { retry: null };
    case 'own-turn-ended':
      // A stop that cuts it off has a reason of its own.
      if (event.failure !== 'model-error' && !isBudgetReason(event.failure)) return { retry: null };
      return { setback: event.code ?? event.failure, retry: null };
    case 'turn-settled':
      return { setback: event.code ?? (event.failure as ConversationReason | null), retry: null };
    case 'turn-cut-off':
      return {
        setback: event.reason === 'interrupted' || isBudgetReason(event.reason) ? event.reason : null,
        retry: null,
      };
    case 'prompt-abandoned':
      if (event.state === 'recovery-failed') return {};
      return {
        setback: event.state === 'delivery-unknown' ? event.state : (event.reason as ConversationReason),
      };
    case 'landing-requested':
      return { setback: null };
    case 'discard-requested':
    case 'landing-finished':
    case 'pull-request-seen':
      return step.after.closing ? { setback: null, ending: step.after.closing } : {};
    case 'landing-failed':
      return { setback: event.failure.code === 'land-cancelled' ? null : event.failure.code };
    case 'stop-requested':
      return { stoppedBy: askerOf(event, step), ...(ENDINGS.includes(event.cause) && { setback: null }) };

    default:
      return {};
  }
}

function verdictOn(conversation: Conversation, standing: Standing): Verdict {
  const { setback, retry } = standing;
  const { binding, run, questions } = conversation;
  const isForced = run.stopping?.mode === 'force-stop';
  if (isLanding(conversation) && !run.hostAway) return ['working', 'landing'];
  if (binding.state === 'stopped') return verdictOnStopped(conversation, standing);
  if (binding.state === 'uncertain') {
    const code = run.hostAway ? 'stop-stranded' : isForced ? 'stop-unproved' : 'turn-unproved';
    return isForced ? ['uncertain', code, 'force-stop', 'attest'] : ['uncertain', code, 'force-stop'];
  }
  if (isForced) return ['stopping', 'force-stopping'];
  if (isTurnBeingStopped(conversation)) return ['stopping', 'interrupting', 'force-stop'];
  if (run.hostAway) return ['uncertain', 'host-away'];
  if (binding.state === 'reserved') return ['working', 'starting', 'force-stop'];
  if (questions.some(({ tool }) => tool !== NETWORK_TOOL))
    return ['needs-you', 'approval', 'answer-approval'];
  if (questions.length > 0) return ['needs-you', 'network-approval', 'answer-approval'];
  const [dialog] = conversation.dialogs;
  if (dialog) return ['needs-you', dialog.isPlan ? 'plan' : 'question', 'answer-question'];
  if (run.ownTurn !== null) return ['working', retry?.code ?? 'own-turn', 'interrupt'];
  if (runningCompaction(conversation)) return ['working', 'compacting', 'force-stop'];
  if (runningPrompt(conversation)) return ['working', retry?.code ?? null, 'interrupt'];
  const [next] = waitingPrompts(conversation);
  if (next) return isBeingEdited(next) ? ['needs-you', 'being-edited', 'finish-edit'] : ['working', null];
  if (setback === null && hasBackgroundWork(conversation)) return ['idle', 'background', 'send', 'interrupt'];
  if (setback === null && conversation.planning) return ['idle', 'planning', 'send'];
  if (setback === null || setback === 'interrupted') return ['idle', setback, 'send'];
  if (setback === 'budget-spent')
    return isBudgetSpent(conversation)
      ? ['failed', setback, 'raise-budget']
      : ['idle', 'budget-raised', 'try-again'];
  if (setback === 'context-full') return ['failed', setback, 'compact'];
  if (MENDABLE.includes(setback)) return ['failed', setback, 'hand-over'];
  if (setback === 'output-limit' || setback.startsWith('land-')) return ['failed', setback, 'send'];
  return [setback === 'delivery-unknown' ? 'uncertain' : 'failed', setback, 'try-again'];
}

function verdictOnStopped(conversation: Conversation, { setback, ending }: Standing): Verdict {
  const { stopping } = conversation.run;
  if (conversation.archived) return ['stopped', 'archived', 'restore'];
  if (!stopping) return ['stopped', 'imported', 'continue'];
  if (setback === 'delivery-unknown') return ['uncertain', setback, 'resume'];
  if (setback?.startsWith('land-'))
    return ['failed', setback, MENDABLE.includes(setback) ? 'hand-over' : 'resume'];
  if (ending) return ['stopped', ending, 'resume'];
  if (RUN_FAILURES.includes(stopping.cause)) return ['failed', reasonOfStop(stopping), 'resume'];
  if (setback === 'budget-spent')
    return isBudgetSpent(conversation)
      ? ['failed', setback, 'raise-budget']
      : ['stopped', 'budget-raised', 'resume'];
  // A failure that nobody has seen to must not be hidden by an idle stop or a restart.
  if (setback !== null && setback !== 'interrupted') return ['failed', setback, 'resume'];
  return ['stopped', reasonOfStop(stopping), 'resume'];
}
