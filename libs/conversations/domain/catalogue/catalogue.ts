import { sha256 } from '../../../contracts/digest.js';
import {
  CAPABILITIES,
  type CatalogueItem,
  type DefaultGrant,
  type Isolation,
} from '../../../contracts/index.js';
import type { CommandContext } from '../../../event-sourcing/index.js';
import type { Conversation } from '../conversation.js';
import type { ConversationEvent } from '../events.js';
import { activeGrant, NEVER } from '../grants/grants.js';
import { isReadOnlyImport } from '../imports/import-events.js';
import { clientView, type Viewer } from '../requests/client-view.js';
import { reservation, type Placement } from '../runs/reservation.js';
import { forceStopUnasked } from '../stops/begin-stop.js';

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
