import {
  MAX_ATTACHMENTS,
  MAX_MESSAGE_BYTES,
  MAX_UPLOAD_BYTES,
  OPERATIONS,
  type CatalogueItem,
  type ClientView,
} from '../../contracts/index.js';
import { obstacleTo } from '../domain/requests/guards.js';
import type { Conversation } from '../domain/state/conversation.js';
import { activeGrant, controllerOf, isReadOnlyImport, targetOf } from '../domain/state/queries.js';

export interface Viewer {
  actor: string;
  connection: string | null;
  /** The revision of the stream that the state stands for. */
  revision: number;
  at: string;
}

export function clientView(
  conversation: Conversation,
  { actor, connection, revision, at }: Viewer,
): ClientView {
  const grant = activeGrant(conversation, actor, at);
  const target = targetOf(conversation);
  return {
    version: 2,
    kind: 'clientView',
    id: `${connection ?? conversation.id}.view`,
    connection: connection ?? 'none',
    revision: revision + 1,
    target,
    controlMode:
      connection !== null && connection === conversation.binding.controllerConnection
        ? 'controller'
        : 'observer',
    operations: OPERATIONS.map((operation) => {
      const reason = grant
        ? obstacleTo(operation, conversation, { grant, connection, target })
        : 'not-granted';
      return { operation, enabled: reason === null, reason };
    }),
    limits: {
      attachments: MAX_ATTACHMENTS,
      fileBytes: MAX_UPLOAD_BYTES,
      messageBytes: MAX_MESSAGE_BYTES,
      verified: true,
    },
    createdAt: at,
  };
}

/** In a list, the caller's connection is the one that has control, if any of theirs does. */
export function listItem(
  conversation: Conversation,
  { actor, revision, at }: Omit<Viewer, 'connection'>,
): CatalogueItem {
  const { binding, run } = conversation;
  const controller = controllerOf(conversation);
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
    history: conversation.hasHistory,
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
