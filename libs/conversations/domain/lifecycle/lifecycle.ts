import { sha256 } from '../../../contracts/digest.js';
import {
  CAPABILITIES,
  type CatalogueItem,
  type DefaultGrant,
  type Isolation,
  type Scope,
} from '../../../contracts/index.js';
import type { CommandContext } from '../../../event-sourcing/index.js';
import { clientView, type Viewer } from '../../projections/views.js';
import { activeGrant, NEVER } from '../access/grants.js';
import { reservation, reservedBinding, reservedRun, type Placement, type Reservation } from '../runs/runs.js';
import type { Conversation, Evolvers } from '../state/conversation.js';
import type { ConversationEvent } from '../state/events.js';
import { forceStopUnasked } from '../stops/begin-stop.js';
import { notice } from '../turns/messages.js';
import { isReadOnlyImport } from './imports.js';

export interface NewConversation {
  id: string;
  creator: string;
  title: string | undefined;
  placement: Placement;
  isolation?: Isolation;
  /** Beside the workspace's default grants, over which they win. */
  grants?: DefaultGrant[];
}

export function createConversation(
  { id, creator, title, isolation, placement, grants = [] }: NewConversation,
  context: CommandContext,
): ConversationEvent[] {
  const { host, seat, workspace } = placement;
  const others = new Map([...(workspace.grants ?? []), ...grants].map((grant) => [grant.actor, grant]));
  others.delete(creator);
  return [
    {
      type: 'conversation-created',
      scope: { host, seat: seat.id, project: workspace.id, workspace: workspace.id, conversation: id },
      creator,
      title: title ?? `${seat.id} in ${workspace.id}`,
      ...(isolation && { isolation }),
      streamEpoch: `${context.id}.epoch`,
      reservation: reservation(placement, context, {
        snapshotDigest: sha256(''),
        request: null,
        resumes: null,
        isolation,
      }),
    },
    {
      type: 'grant-issued',
      grant: `${context.id}.grant`,
      actor: creator,
      capabilities: [...CAPABILITIES],
      expiresAt: NEVER,
    },
    ...[...others.values()].map(({ actor, capabilities }, index): ConversationEvent => ({
      type: 'grant-issued',
      grant: `${context.id}.grant.${index + 1}`,
      actor,
      capabilities,
      expiresAt: NEVER,
    })),
  ];
}

export function amendConversation(
  conversation: Conversation,
  { title, archived }: { title?: string; archived?: boolean },
  context: CommandContext,
): ConversationEvent[] {
  const events: ConversationEvent[] = [];
  if (title !== undefined && title !== conversation.title)
    events.push({ type: 'conversation-renamed', title });
  if (archived === false && conversation.archived) events.push({ type: 'conversation-restored' });
  if (archived === true && !conversation.archived) {
    events.push({ type: 'conversation-archived' }, ...forceStopUnasked(conversation, 'archived', context));
  }
  return events;
}

/** In a list, the caller's connection is the one that has control, if any of theirs does. */
export function catalogueItem(
  conversation: Conversation,
  { actor, revision, at }: Omit<Viewer, 'connection'>,
): CatalogueItem {
  const { binding, run } = conversation;
  const controller = conversation.connections.find(({ id }) => id === binding.controllerConnection);
  const currentView = clientView(conversation, {
    actor,
    revision,
    at,
    connection: controller?.actor === actor ? controller.id : null,
  });
  const granted = activeGrant(conversation, actor, at) !== undefined;
  return {
    version: 2,
    kind: 'catalogueItem',
    conversation: conversation.id,
    scope: binding.scope,
    title: conversation.title,
    harness: binding.harness,
    branch: binding.branch,
    history: conversation.transcript.lastEntry !== null,
    readOnly: conversation.archived || isReadOnlyImport(conversation),
    conversationCreatedAt: conversation.createdAt,
    engineStartedAt: run.readyAt,
    lastActivityAt: conversation.lastActivityAt,
    controlMode: granted ? currentView.controlMode : 'unavailable',
    availability: granted ? availabilityOf(conversation) : 'denied',
    currentView,
  };
}

function availabilityOf(conversation: Conversation): CatalogueItem['availability'] {
  const { binding, run, archived } = conversation;
  if (isReadOnlyImport(conversation) && !archived) return 'available';
  if (binding.state === 'active') return 'available';
  if (run.stopping?.cause === 'harness-lost' || run.stopping?.cause === 'start-timed-out') return 'error';
  return binding.state === 'stopped' ? 'offline' : 'unverified';
}

const NOTICE =
  'The log was put back from an older copy. Whatever happened here after that copy was made is missing, though the agent may remember it and its changes to files remain.';

/** The sequences of the lost events will be used again, so a new epoch makes every client start afresh. */
export function noteLostHistory(conversation: Conversation, context: CommandContext): ConversationEvent[] {
  return [
    { type: 'history-lost', streamEpoch: `${context.id}.epoch` },
    ...(isReadOnlyImport(conversation) ? [] : notice(NOTICE, context)),
  ];
}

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
