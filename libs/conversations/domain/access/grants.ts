import {
  CAPABILITIES,
  DecklogError,
  type Actor,
  type Capability,
  type DefaultGrant,
  type Grant,
} from '../../../contracts/index.js';
import type { CommandContext } from '../../../event-sourcing/index.js';
import type { Conversation, Evolvers } from '../state/conversation.js';
import type { ConversationEvent, GrantEvent } from '../state/events.js';
import { activeGrant, byId, controllerOf } from '../state/queries.js';
import { beginStop } from '../stops/begin-stop.js';
import { reprojectApprovals } from '../turns/approvals.js';

export const NEVER = '9999-12-31T23:59:59.999Z';

interface GrantTerms {
  actor: string;
  capabilities: Capability[];
  expiresAt: string;
  reason?: string;
}

export function noSuchConversation(): DecklogError {
  return new DecklogError('not_found', 'There is no such conversation, or you have no grant for it.');
}

export function requireObserver(
  conversation: Conversation | null | undefined,
  actor: string,
  at: string,
): { conversation: Conversation; grant: Grant } {
  const grant = conversation && activeGrant(conversation, actor, at);
  if (!grant) throw noSuchConversation();
  if (!grant.capabilities.includes('observe'))
    throw new DecklogError('forbidden', 'Your grant does not include observe.');
  return { conversation, grant };
}

export function requireCapable(
  state: Conversation | null | undefined,
  actor: string,
  capabilities: Capability[],
  at: string,
): Conversation {
  const { conversation, grant } = requireObserver(state, actor, at);
  const missing = capabilities.find((capability) => !grant.capabilities.includes(capability));
  if (missing) throw new DecklogError('forbidden', `This needs the ${missing} capability.`);
  return conversation;
}

export function requireCreatorOrAdmin(
  conversation: Conversation | null | undefined,
  caller: Actor,
  at: string,
): Conversation {
  if (conversation && (caller.role === 'admin' || caller.id === conversation.creator)) return conversation;
  if (!conversation || !activeGrant(conversation, caller.id, at)) throw noSuchConversation();
  throw new DecklogError('forbidden', "Only the conversation's creator or an admin may do this.");
}

/** An actor has one active grant, so a new one ends the last, with all that a revocation brings. */
export function issueGrant(
  conversation: Conversation,
  terms: GrantTerms,
  context: CommandContext,
): ConversationEvent[] {
  requireNotCreator(conversation, terms.actor);
  const expiry = Math.min(Date.parse(terms.expiresAt), Date.parse(NEVER));
  if (!(expiry > Date.parse(context.at)))
    throw new DecklogError('invalid_input', 'expiresAt must be a time in the future.');
  const replaced = conversation.grants.find(({ actor }) => actor === terms.actor);
  return [
    ...(replaced ? endGrant(conversation, replaced, 'grant-revoked', context) : []),
    {
      type: 'grant-issued',
      grant: `${context.id}.grant`,
      ...terms,
      expiresAt: new Date(expiry).toISOString(),
    },
  ];
}

/** The heir becomes its creator. The grant of the one before can then be revoked. */
export function handOver(
  conversation: Conversation,
  heir: string,
  context: CommandContext,
): ConversationEvent[] {
  const terms = { actor: heir, capabilities: [...CAPABILITIES], expiresAt: NEVER };
  return [...issueGrant(conversation, terms, context), { type: 'conversation-handed-over', to: heir }];
}

export function revokeGrant(
  conversation: Conversation,
  id: string,
  context: CommandContext,
): ConversationEvent[] {
  const grant = conversation.grants.find((candidate) => candidate.id === id);
  if (!grant) return [];
  requireNotCreator(conversation, grant.actor);
  return endGrant(conversation, grant, 'grant-revoked', context);
}

export function endGrant(
  conversation: Conversation,
  grant: Grant,
  type: 'grant-revoked' | 'grant-expired',
  context: CommandContext,
): ConversationEvent[] {
  const { controllerGeneration, admission } = conversation.binding;
  const controller = controllerOf(conversation);
  const ended: ConversationEvent = { type, grant: grant.id };
  if (controller?.grant !== grant.id) return [ended];
  return [
    ended,
    { type: 'control-transferred', to: null, generation: controllerGeneration + 1, request: null },
    ...(admission === 'open'
      ? beginStop(
          conversation,
          { mode: 'revocation', cause: type, revokedConnection: controller.id },
          context,
        )
      : []),
    ...reprojectApprovals(conversation),
  ];
}

function requireNotCreator(conversation: Conversation, actor: string): void {
  if (actor !== conversation.creator) return;
  throw new DecklogError(
    'refused',
    "The creator's grant cannot be changed or revoked.",
    'To shut the creator out, an admin removes them.',
  );
}

export const grantEvolvers: Evolvers<GrantEvent> = {
  'grant-issued'(conversation, { grant: id, actor, capabilities, expiresAt, isWorker }) {
    if (isWorker) conversation.worker = actor;
    const { scope } = conversation.binding;
    conversation.grants.push({
      version: 2,
      kind: 'grant',
      id,
      revision: `${id}.1`,
      actor,
      scope,
      capabilities,
      state: 'active',
      expiresAt,
    });
  },
  'conversation-handed-over'(conversation, { to }) {
    conversation.startedBy ??= conversation.creator;
    conversation.creator = to;
    conversation.grants.sort((one, other) => Number(other.actor === to) - Number(one.actor === to));
  },
  'grant-revoked': markRevoked,
  'grant-expired': markRevoked,
};

function markRevoked(conversation: Conversation, event: { grant: string }): void {
  const grant = byId(conversation.grants, event.grant);
  grant.state = 'revoked';
  grant.revision = `${grant.id}.2`;
  for (const connection of conversation.connections) {
    if (connection.grant === grant.id) connection.state = 'revoked';
  }
}

/** For whoever is given a grant as the conversation begins. */
export function lastingGrant(
  grant: string,
  { actor, capabilities }: DefaultGrant,
): ConversationEvent & { type: 'grant-issued' } {
  return { type: 'grant-issued', grant, actor, capabilities, expiresAt: NEVER };
}
