import type { Approval, NativeDecision } from '../../../contracts/index.js';
import { byId, targetOf, type Conversation, type Evolvers } from '../conversation.js';
import { announce } from '../messages/transcript.js';
import { runningPrompt } from '../queue/queue-states.js';
import type { StoredText } from '../records/stored-text.js';
import { moveReceipt } from '../requests/request-events.js';
import { noteCall } from '../stops/effect-report.js';
import { choicesFor, unsupportedReasonOf } from './choices.js';

/** What is shown of a decision, each time it is put to a controller. Its id is the decision's. */
export interface Question {
  id: string;
  tool: string;
  dialogForm: Approval['dialogForm'];
  intent: StoredText;
  /** False when `intent` is only the start of what would run. */
  complete: boolean;
  permissionChanges: string[];
}

/** A decision that the harness is to be told of, kept until its tool call or turn has ended. */
export interface Answer {
  decision: string;
  call: string;
  nativeRequest: string;
  allow: boolean;
  by: string;
}

export type UnansweredState = Exclude<NativeDecision['state'], 'pending' | 'resolved'>;

export type ApprovalEvent =
  | {
      type: 'decision-requested';
      question: Question;
      nativeRequest: string;
      call: string;
      intentDigest: string;
    }
  | { type: 'approval-projected'; decision: string }
  /** `by` is an actor, or one of Decklog's own, such as `decklog:policy` with the rule that it followed. */
  | {
      type: 'decision-answered';
      decision: string;
      allow: boolean;
      by: string;
      request: string | null;
      rule: string | null;
    }
  | { type: 'decision-closed'; decision: string; state: UnansweredState; evidence: string | null };

export const approvalEvolvers: Evolvers<ApprovalEvent> = {
  'decision-requested'(conversation, { question, nativeRequest, call, intentDigest }) {
    const { branch, execution, policyRevision } = conversation.binding;
    if (question.dialogForm === 'permission') noteCall(conversation, call);
    conversation.questions.push(question);
    conversation.decisions.push({
      version: 2,
      kind: 'nativeDecision',
      id: question.id,
      conversation: conversation.id,
      branch,
      execution,
      nativeRequest,
      toolCall: call,
      intentDigest,
      policyRevision,
      state: 'pending',
      chosen: null,
      resolvedBy: null,
      nativeEvidence: null,
    });
  },

  'approval-projected'(conversation, { decision }, at) {
    const { nativeRequest, toolCall, intentDigest, policyRevision } = byId(conversation.decisions, decision);
    const question = byId(conversation.questions, decision);
    const target = targetOf(conversation);
    for (const earlier of pendingApprovals(conversation, decision)) earlier.state = 'superseded';
    conversation.approvals.push({
      version: 2,
      kind: 'approval',
      id: `${decision}.${target.controllerGeneration}`,
      target,
      decision,
      nativeRequest,
      toolCall,
      tool: question.tool,
      intentDigest,
      policyRevision,
      dialogForm: question.dialogForm,
      intentDisplay: { text: question.intent, visibility: 'available', complete: question.complete },
      choices: choicesFor(question),
      unsupportedReason: unsupportedReasonOf(question),
      state: 'pending',
      deadline: null,
      chosen: null,
      resolvedBy: null,
      createdAt: at,
    });
    announce(conversation, 'approval-pending', at, { request: runningPrompt(conversation)?.request ?? null });
  },

  'decision-answered'(conversation, { decision, allow, by, request }, at) {
    const { toolCall: call, nativeRequest } = byId(conversation.decisions, decision);
    if (allow) noteCall(conversation, call).allowed = true;
    conversation.answers.push({ decision, call, nativeRequest, allow, by });
    const event = settle(
      conversation,
      decision,
      { state: 'resolved', chosen: allow ? 'allow' : 'deny', resolvedBy: by },
      at,
    );
    if (event) moveReceipt(conversation, request, 'finished', { event });
  },

  'decision-closed'(conversation, { decision, state, evidence }, at) {
    byId(conversation.decisions, decision).nativeEvidence = evidence;
    if ((state === 'cancelled' || state === 'resolved-natively') && evidence !== null)
      conversation.run.stopping?.withdrawn.push({ decision, state, chosen: null, nativeEvidence: evidence });
    settle(conversation, decision, { state, chosen: null, resolvedBy: null }, at);
  },
};

function pendingApprovals(conversation: Conversation, decision: string): Conversation['approvals'] {
  return conversation.approvals.filter(
    (approval) => approval.decision === decision && approval.state === 'pending',
  );
}

/** Returns the event's id. A decision that no person was shown has no approval, and so no event. */
function settle(
  conversation: Conversation,
  decision: string,
  outcome: Pick<NativeDecision, 'state' | 'chosen' | 'resolvedBy'>,
  at: string,
): string | undefined {
  Object.assign(byId(conversation.decisions, decision), outcome);
  const [approval] = pendingApprovals(conversation, decision);
  if (!approval) return undefined;
  Object.assign(approval, outcome);
  return announce(conversation, 'approval-resolved', at, {
    request: runningPrompt(conversation)?.request ?? null,
  });
}
