import type { Capability } from '../../../contracts/index.js';
import { byId, type Conversation, type Evolvers } from '../conversation.js';

export type GrantEvent =
  | { type: 'grant-issued'; grant: string; actor: string; capabilities: Capability[]; expiresAt: string }
  | { type: 'grant-revoked' | 'grant-expired'; grant: string };

export const grantEvolvers: Evolvers<GrantEvent> = {
  'grant-issued'(conversation, { grant: id, actor, capabilities, expiresAt }) {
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
