import type { Conversation, Evolvers } from '../conversation.js';
import { reservedBinding, reservedRun, type Reservation } from '../runs/run-events.js';
import type { Isolation, Scope } from '../../../contracts/index.js';

export interface ConversationCreated {
  type: 'conversation-created';
  scope: Scope;
  creator: string;
  title: string;
  /** Absent means `shared`. */
  isolation?: Isolation;
  streamEpoch: string;
  reservation: Reservation;
}

export type CatalogueEvent =
  | { type: 'conversation-renamed'; title: string }
  | { type: 'conversation-archived' }
  | { type: 'conversation-restored' }
  | { type: 'history-lost'; streamEpoch: string };

export function newConversation(
  { scope, creator, title, isolation = 'shared', streamEpoch, reservation }: ConversationCreated,
  at: string,
): Conversation {
  return {
    id: scope.conversation,
    creator,
    title,
    archived: false,
    createdAt: at,
    lastActivityAt: at,
    usage: { inputTokens: 0, outputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0, costUsd: 0 },
    isolation,
    worktreeBranch: null,
    binding: reservedBinding(
      { scope, branch: 'main', controllerGeneration: 1, controllerConnection: null },
      reservation,
      at,
    ),
    run: reservedRun(reservation),
    nativeHistory: 'none',
    grants: [],
    connections: [],
    absences: [],
    confirmations: [],
    requests: [],
    receipts: [],
    refusals: [],
    drafts: [],
    uploads: [],
    payloads: [],
    queue: [],
    decisions: [],
    questions: [],
    approvals: [],
    answers: [],
    calls: [],
    stops: [],
    evidence: [],
    transcript: { streamEpoch, sequence: 0, quietSequence: 0, lastEntry: null, open: [] },
    announced: [],
  };
}

export const catalogueEvolvers: Evolvers<CatalogueEvent> = {
  'conversation-renamed'(conversation, { title }) {
    conversation.title = title;
  },
  'conversation-archived'(conversation) {
    conversation.archived = true;
  },
  'conversation-restored'(conversation) {
    conversation.archived = false;
  },
  'history-lost'(conversation, { streamEpoch }) {
    conversation.transcript.streamEpoch = streamEpoch;
  },
};
