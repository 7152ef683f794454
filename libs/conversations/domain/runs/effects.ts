import {
  isBudgetReason,
  Start,
  type Binding,
  type EffectBody,
  type QueueItem,
} from '../../../contracts/index.js';
import type { Conversation, Stopping } from '../state/conversation.js';
import { byId, runningPrompt } from '../state/queries.js';
import type { StoredText } from '../state/stored-text.js';
import { explanationOf } from '../turns/approvals.js';
import { runningCompaction } from '../turns/compaction.js';
import { startDeadline } from './runs.js';

type PromptBody = Extract<EffectBody, { type: 'prompt' }>;

export type PendingEffect = { id: string } & (
  Exclude<EffectBody, PromptBody> | (Omit<PromptBody, 'text'> & { text: StoredText })
);

/**
 * What the log says that this instance of the host should be doing, in order. Effects follow from the
 * present state and not from events, so replaying a stream repeats none, and a new instance is given no old one.
 */
export function pendingEffects(conversation: Conversation, incarnation: string): PendingEffect[] {
  const { binding, run } = conversation;
  const stop = run.stopping;
  const isHandedOver = stop?.begun?.incarnation === incarnation && binding.state !== 'stopped';
  const stopping = isHandedOver ? [stopEffect(stop, binding)] : [];
  if (run.incarnation !== incarnation || stop?.mode === 'force-stop') return stopping;
  if (binding.state === 'reserved') return [startEffect(conversation)];

  const running = runningPrompt(conversation);
  const compaction = runningCompaction(conversation);
  // A permission that has waited for its host must not start a tool behind an interrupt.
  const due = conversation.answers.filter(({ allow }) => !allow || stop?.mode !== 'interrupt');
  const answers = due.map((answer): PendingEffect => {
    const { decision, nativeRequest, allow, answers } = answer;
    const told = {
      reason: explanationOf(answer),
      ...(answers && { answers }),
      planning: conversation.planning,
    };
    return { id: decision, type: 'answer', nativeRequest, allow, ...told };
  });
  return [
    ...(running?.state === 'dispatched' ? [promptEffect(conversation, running)] : []),
    ...(compaction ? [{ id: compaction, type: 'compact', compaction } as const] : []),
    // An agent that is denied a call asks its model again at once, which a spent budget must not pay for.
    ...(isBudgetReason(stop?.cause) ? [] : answers),
    ...stopping,
  ];
}

function startEffect(conversation: Conversation): PendingEffect {
  const { id, scope, nativeSession, cohortRef } = conversation.binding;
  const { resume } = conversation.run;
  const history = conversation.imported?.history;
  const start = startOf(conversation);
  return {
    id,
    type: 'start',
    seat: scope.seat,
    workspace: scope.workspace,
    ...(conversation.isolation === 'worktree' && { worktree: true }),
    ...(start && { start }),
    nativeSession,
    resume,
    ...(conversation.choice && { choice: conversation.choice }),
    ...(resume && history && { history }),
    ...(conversation.forked?.start && { fork: conversation.forked.start }),
    cohortRef,
    notAfter: startDeadline(conversation),
  };
}

/** Work that has landed goes on from its base, which is fetched first if a forge did the merge. */
function startOf({ start, landed, pullRequest }: Conversation): Start | undefined {
  if (!landed || !(start ?? pullRequest)) return start;
  return { ref: pullRequest ? landed.base : `refs/heads/${landed.base}` };
}

function promptEffect(
  conversation: Conversation,
  { id, nativeRequest, frozenPayload }: QueueItem,
): PendingEffect {
  const { text, uploads } = byId(conversation.payloads, frozenPayload);
  const attachments = uploads.map(
    ({ id: upload, privateBlobRef: blob, filename, mimeType, size, digest }) => ({
      upload,
      blob,
      filename,
      mimeType,
      size,
      digest,
    }),
  );
  const notes = conversation.agentNotes && { notes: conversation.agentNotes };
  const { choice, commands } = conversation;
  return {
    ...{
      id,
      type: 'prompt',
      item: id,
      nativeRequest: nativeRequest ?? id,
      text,
      attachments,
      planning: conversation.planning,
      ...notes,
    },
    ...(commands?.includes(id) && { asCommand: true }),
    ...(choice && { choice }),
  };
}

function stopEffect({ id, mode }: Stopping, { cohortRef }: Binding): PendingEffect {
  if (mode === 'force-stop') return { id, type: 'force-stop', stop: id, cohortRef };
  return { id, type: mode === 'interrupt' ? 'interrupt' : 'reconcile', stop: id };
}
