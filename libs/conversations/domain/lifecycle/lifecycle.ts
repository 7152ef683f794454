import { sha256 } from '../../../contracts/digest.js';
import {
  CAPABILITIES,
  Start,
  ModelChoice,
  type DefaultGrant,
  type Isolation,
} from '../../../contracts/index.js';
import type { CommandContext } from '../../../event-sourcing/index.js';
import type { Placement } from '../../../hosts/index.js';
import { lastingGrant } from '../access/grants.js';
import { startingBudget } from '../runs/budget.js';
import { reservation, reservedBinding, reservedRun, scopeOf } from '../runs/runs.js';
import type { Conversation, Evolvers } from '../state/conversation.js';
import type { ConversationCreated, ConversationEvent, LifecycleEvent } from '../state/events.js';
import { isReadOnlyImport } from '../state/queries.js';
import { forceStopUnasked } from '../stops/begin-stop.js';
import { notice } from '../turns/messages.js';
import { chooseModel } from '../turns/models.js';

const LOST_HISTORY =
  'The log was put back from an older copy. Whatever happened here after that copy was made is missing, though the agent may remember it and its changes to files remain.';

export interface NewConversation {
  id: string;
  creator: string;
  title: string | undefined;
  placement: Placement;
  isolation?: Isolation;
  start?: Start;
  planning?: boolean;
  choice?: ModelChoice;
  /** Beside the workspace's default grants, over which they win. */
  grants?: DefaultGrant[];
  /** In dollars. By default, the seat's. */
  budget?: number;
  worker?: string;
  /** The id for a native session that it is given to go on with. */
  resumes?: string | null;
}

export function createConversation(
  {
    id,
    creator,
    title,
    isolation,
    start,
    placement,
    choice,
    grants = [],
    budget,
    planning,
    worker,
    resumes = null,
  }: NewConversation,
  context: CommandContext,
): ConversationEvent[] {
  const { seat, workspace } = placement;
  const others = new Map([...(workspace.grants ?? []), ...grants].map((grant) => [grant.actor, grant]));
  others.delete(creator);
  return [
    {
      type: 'conversation-created',
      scope: scopeOf(placement, id),
      creator,
      title: title ?? `${seat.id} in ${workspace.id}`,
      ...(isolation && { isolation }),
      ...((start?.ref ?? start?.from?.[0]) && { start }),
      ...(worker && { worker }),
      streamEpoch: `${context.id}.epoch`,
      reservation: reservation(placement, context, {
        snapshotDigest: sha256(''),
        request: null,
        resumes,
        isolation,
      }),
    },
    lastingGrant(`${context.id}.grant`, { actor: creator, capabilities: [...CAPABILITIES] }),
    ...[...others.values()].map((grant, index) => lastingGrant(`${context.id}.grant.${index + 1}`, grant)),
    ...startingBudget(seat, budget),
    ...(planning ? [{ type: 'planning-switched', planning } as const] : []),
    ...chooseModel(choice),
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

/** The sequences of the lost events will be used again, so a new epoch makes every client start afresh. */
export function noteLostHistory(conversation: Conversation, context: CommandContext): ConversationEvent[] {
  return [
    { type: 'history-lost', streamEpoch: `${context.id}.epoch` },
    ...(isReadOnlyImport(conversation) ? [] : notice(LOST_HISTORY, context)),
  ];
}

export function newConversation(
  { scope, creator, title, isolation = 'shared', start, worker, reservation }: ConversationCreated,
  at: string,
): Conversation {
  return {
    id: scope.conversation,
    creator,
    title,
    archived: false,
    createdAt: at,
    lastActivityAt: at,
    isolation,
    ...(start && { start }),
    worktreeBranch: null,
    budget: null,
    spent: { costUsd: 0, unpricedTokens: 0 },
    payer: creator,
    ...(worker && { worker }),
    binding: reservedBinding(
      { scope, branch: 'main', controllerGeneration: 1, controllerConnection: null },
      reservation,
      at,
    ),
    run: reservedRun(reservation),
    hasHistory: false,
    nativeHistory: 'none',
    grants: [],
    connections: [],
    absences: [],
    confirmations: [],
    refusals: [],
    request: null,
    uploads: [],
    drafts: [],
    payloads: [],
    queue: [],
    openMessages: [],
    questions: [],
    dialogs: [],
    planning: false,
    answers: [],
    calls: [],
  };
}

export const lifecycleEvolvers: Evolvers<LifecycleEvent> = {
  'conversation-renamed'(conversation, { title }) {
    conversation.title = title;
  },
  'conversation-archived'(conversation) {
    conversation.archived = true;
  },
  'conversation-restored'(conversation) {
    conversation.archived = false;
  },
  // Only the numbering of chat events depends on it.
  'history-lost': () => undefined,
};
