import {
  MAX_ATTACHMENTS,
  MAX_MESSAGE_BYTES,
  MAX_UPLOAD_BYTES,
  OPERATIONS,
  type ClientView,
} from '../../contracts/index.js';
import { targetOf, type Conversation } from '../domain/state/conversation.js';
import { activeGrant } from '../domain/access/grants.js';
import { obstacleTo } from '../domain/requests/guards.js';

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
