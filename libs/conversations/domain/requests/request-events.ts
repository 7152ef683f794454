import type { Operation, ReasonCode, Receipt, Target } from '../../../contracts/index.js';
import { byId, hasPassed, timeAfter, type Conversation, type Evolvers } from '../conversation.js';
import type { HeldCommand } from '../records/held-records.js';

const REFUSAL_WINDOW_MS = 60_000;

export interface RefusalWindow {
  actor: string;
  endsAt: string;
  count: number;
}

export type RequestEvent =
  | {
      type: 'request-admitted';
      request: string;
      clientRequest: string;
      connection: string;
      target: Target;
      operationDigest: string;
      command: HeldCommand;
      /** `admitted` where other events will say how it ends. */
      receipt: 'admitted' | 'finished';
    }
  | {
      type: 'request-refused';
      actor: string;
      clientRequest: string;
      operation: Operation;
      reason: ReasonCode;
    };

export const requestEvolvers: Evolvers<RequestEvent> = {
  'request-admitted'(
    conversation,
    { request, clientRequest, connection, target, operationDigest, command, receipt },
    at,
  ) {
    const { actor, grant, grantRevision } = byId(conversation.connections, connection);
    conversation.requests.push({
      version: 2,
      kind: 'request',
      id: request,
      clientRequest,
      connection,
      actor,
      grant,
      grantRevision,
      target,
      operationDigest,
      command,
      admittedAt: at,
      frozenPayload: null,
    });
    conversation.receipts.push(
      newReceipt({
        id: receiptId(request),
        request,
        target,
        state: receipt,
        reasonCode: null,
        createdAt: at,
      }),
    );
  },

  'request-refused'(conversation, { actor }, at) {
    conversation.refusals = conversation.refusals.filter(({ endsAt }) => !hasPassed(endsAt, at));
    const window = conversation.refusals.find((candidate) => candidate.actor === actor);
    if (window) window.count += 1;
    else conversation.refusals.push({ actor, endsAt: timeAfter(at, REFUSAL_WINDOW_MS), count: 1 });
  },
};

export function receiptId(request: string): string {
  return `${request}.receipt`;
}

export function newReceipt(fields: Omit<Receipt, 'version' | 'kind' | 'revision' | 'event'>): Receipt {
  return { version: 2, kind: 'receipt', ...fields, revision: 1, event: null };
}

/** A receipt that has ended is no longer in the state, so it cannot move again. */
export function moveReceipt(
  conversation: Conversation,
  request: string | null,
  state: Receipt['state'],
  { event, reason = null }: { event: string; reason?: string | null },
): void {
  const receipt = conversation.receipts.find((candidate) => candidate.request === request);
  if (receipt) Object.assign(receipt, { state, event, reasonCode: reason, revision: receipt.revision + 1 });
}
