import { DecklogError, type Role } from '../contracts/index.js';
import type { StreamKind } from '../event-sourcing/index.js';

export const MAX_TOKENS_PER_ACTOR = 200;

/** No colon, so that no actor can pass for one of Decklog's own, such as `decklog:policy`. */
export const ACTOR_ID_PATTERN = /^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$/;

/** Good for nothing but being traded, once, for a `session`. */
export type OneTimeUse = 'link' | 'invitation';

export interface Token {
  id: string;
  /** SHA-256 of the secret, which is shown once and never stored. */
  hash: string;
  use: 'api' | 'session' | OneTimeUse;
  label: string;
  createdAt: string;
  expiresAt: string | null;
}

export interface ActorState {
  role: Role | null;
  tokens: Token[];
}

export type ActorFact =
  | { type: 'actor-created'; role: Role }
  | { type: 'token-issued'; token: Token }
  | { type: 'token-revoked' | 'link-redeemed'; token: string }
  | { type: 'raw-stream-read'; stream: string; after: number }
  /** A replay of this stream, or with null the audit log. */
  | { type: 'audit-read'; stream: string | null };

export const actorStreams: StreamKind<ActorState, ActorFact> = {
  category: 'actor',
  types: {
    'actor-created': true,
    'token-issued': true,
    'token-revoked': true,
    'link-redeemed': true,
    'raw-stream-read': true,
    'audit-read': true,
  },
  initial: { role: null, tokens: [] },
  evolve(actor, fact, at) {
    switch (fact.type) {
      case 'actor-created':
        return { ...actor, role: fact.role };
      case 'token-issued':
        return { ...actor, tokens: [...liveTokens(actor, at), fact.token] };
      case 'token-revoked':
      case 'link-redeemed':
        return { ...actor, tokens: actor.tokens.filter(({ id }) => id !== fact.token) };
      case 'raw-stream-read':
      case 'audit-read':
        return actor;
    }
  },
};

export function liveTokens({ tokens }: ActorState, at: string): Token[] {
  return tokens.filter(({ expiresAt }) => expiresAt === null || expiresAt > at);
}

export function createActor(actor: ActorState, id: string, role: Role, token: Token): ActorFact[] {
  if (actor.role !== null) {
    throw new DecklogError(
      'conflict',
      `The actor ${id} already exists.`,
      'Issue it another token, or pick another id.',
    );
  }
  return [
    { type: 'actor-created', role },
    { type: 'token-issued', token },
  ];
}

export function issueToken(actor: ActorState, token: Token): ActorFact[] {
  if (actor.role === null) throw new DecklogError('not_found', 'There is no such actor.');
  if (liveTokens(actor, token.createdAt).length >= MAX_TOKENS_PER_ACTOR) {
    throw new DecklogError(
      'refused',
      `An actor can have ${MAX_TOKENS_PER_ACTOR} tokens.`,
      'Revoke some first.',
    );
  }
  return [{ type: 'token-issued', token }];
}

export function revokeToken(actor: ActorState, token: string): ActorFact[] {
  if (!actor.tokens.some(({ id }) => id === token))
    throw new DecklogError('not_found', 'There is no such token.');
  return [{ type: 'token-revoked', token }];
}

export function inviteDevice(actor: ActorState, invitation: Token): ActorFact[] {
  if (actor.role === 'host')
    throw new DecklogError('refused', 'A host cannot sign in to a browser.', 'Issue it a token instead.');
  return issueToken(actor, invitation);
}

export function requireLink(actor: ActorState, use: OneTimeUse, hash: string, at: string): Token {
  const link = liveTokens(actor, at).find((token) => token.hash === hash && token.use === use);
  if (!link) throw linkIsSpent();
  return link;
}

export function redeemLink(actor: ActorState, use: OneTimeUse, hash: string, session: Token): ActorFact[] {
  const link = requireLink(actor, use, hash, session.createdAt);
  return [
    { type: 'link-redeemed', token: link.id },
    { type: 'token-issued', token: session },
  ];
}

export function linkIsSpent(): DecklogError {
  return new DecklogError(
    'unauthenticated',
    'This link was already used, was revoked, or has expired.',
    'Get a new link.',
  );
}
