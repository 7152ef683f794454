import type { NativeDecision } from '../../../contracts/index.js';
import { byId, targetOf } from '../../domain/state/queries.js';
import type { Freezing } from '../../domain/state/shapes.js';
import { approvalId, choicesFor, unsupportedReasonOf } from '../../domain/turns/approvals.js';
import { FeedWriter, type FeedReaders } from './feed-writer.js';
import { newReceipt, receiptId, type HeldApproval } from './records.js';

const PENDING = { state: 'pending', chosen: null, resolvedBy: null } as const;

/** Requests, the prompts and approvals that they lead to, and the receipts that follow them. */
export const requestReaders: FeedReaders = {
  'request-admitted'(
    writer,
    { request: id, clientRequest, connection, target, operationDigest, command, receipt },
  ) {
    const { actor, grant, grantRevision } = byId(writer.conversation.connections, connection);
    const sender = { connection, actor, grant, grantRevision };
    const asked = { target, operationDigest, command, admittedAt: writer.at };
    writer.add(
      { version: 2, kind: 'request', id, clientRequest, ...sender, ...asked, frozenPayload: null },
      newReceipt({
        id: receiptId(id),
        request: id,
        target,
        state: receipt,
        reasonCode: null,
        createdAt: writer.at,
      }),
    );
  },
  'control-transferred'(writer, { request }) {
    writer.moveReceipt(request, 'finished', writer.announce('control-transferred', { request }));
  },

  'prompt-queued': frozen,
  'prompt-edited': frozen,
  'prompt-held': queueChanged,
  'prompt-released': queueChanged,
  'prompt-returned': queueChanged,
  'prompt-abandoned': queueChanged,
  'prompt-dispatched': queueChanged,
  'prompt-acknowledged': queueChanged,
  'turn-started': queueChanged,
  'turn-settled': turnEnded,
  'turn-cut-off': turnEnded,
  'own-turn-ended': (writer) => writer.announce('run-settled'),

  'decision-requested'(writer, { question: { id }, nativeRequest, call: toolCall, intentDigest }) {
    const { id: conversation, binding } = writer.conversation;
    const { branch, execution, policyRevision } = binding;
    const asked = { conversation, branch, execution, nativeRequest, toolCall, intentDigest, policyRevision };
    writer.add({ version: 2, kind: 'nativeDecision', id, ...asked, ...PENDING, nativeEvidence: null });
  },
  'approval-projected'(writer, { decision }) {
    const { conversation } = writer;
    const { nativeRequest, toolCall, intentDigest, policyRevision } = byId(
      writer.all('nativeDecision'),
      decision,
    );
    const question = byId(conversation.questions, decision);
    const earlier = pendingApproval(writer, decision);
    if (earlier) writer.revise(earlier, { state: 'superseded' });
    writer.add({
      version: 2,
      kind: 'approval',
      id: approvalId(conversation, decision),
      target: targetOf(conversation),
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
      ...PENDING,
      deadline: null,
      createdAt: writer.at,
    });
    writer.announce('approval-pending', { request: writer.runningRequest });
  },
  'decision-answered'(writer, { decision, allow, by, request }) {
    const event = settle(writer, decision, {
      state: 'resolved',
      chosen: allow ? 'allow' : 'deny',
      resolvedBy: by,
    });
    if (event) writer.moveReceipt(request, 'finished', event);
  },
  'decision-closed'(writer, { decision, state, evidence }) {
    writer.revise(byId(writer.all('nativeDecision'), decision), { nativeEvidence: evidence });
    settle(writer, decision, { state, chosen: null, resolvedBy: null });
  },
};

function frozen(writer: FeedWriter, event: Freezing): void {
  const { frozenPayload } = byId(writer.conversation.queue, event.item);
  writer.revise(byId(writer.all('request'), event.request), { frozenPayload });
  queueChanged(writer, event);
}

function queueChanged(writer: FeedWriter, { item }: { item: string }): void {
  const { request, state, failureReason } = byId(writer.conversation.queue, item);
  writer.moveReceipt(request, state, writer.announce('queue-changed', { request }), failureReason);
}

function turnEnded(writer: FeedWriter, event: { item: string }): void {
  queueChanged(writer, event);
  writer.announce('run-settled', { request: byId(writer.conversation.queue, event.item).request });
}

function pendingApproval(writer: FeedWriter, decision: string): HeldApproval | undefined {
  return writer.all('approval').find((one) => one.decision === decision && one.state === 'pending');
}

/** Gives the chat event's id. A decision that no person was shown has no approval, and so no chat event. */
function settle(
  writer: FeedWriter,
  decision: string,
  outcome: Pick<NativeDecision, keyof typeof PENDING>,
): string | undefined {
  writer.revise(byId(writer.all('nativeDecision'), decision), outcome);
  const approval = pendingApproval(writer, decision);
  if (!approval) return undefined;
  writer.revise(approval, outcome);
  return writer.announce('approval-resolved', { request: writer.runningRequest });
}
