import { DecklogError, type Actor, type Role, type TokenScope } from '../../contracts/index.js';
import type { Decider } from '../../event-sourcing/index.js';

export const ADMIN: Actor = { id: 'admin', role: 'admin' };
export const MAX_TOKENS_PER_ACTOR = 200;
/** Servers that share a log may start together, and each prints its own. */
const MAX_LINKS_OF_STARTS = 10;

/** Good for nothing but being traded, once, for a `session`. */
export type OneTimeUse = 'link' | 'invitation';

export interface Maker {
  actor: string;
  /** The id of the token that was used, if the log has that token. */
  token: string | null;
}

export interface Token {
  id: string;
  /** SHA-256 of the secret, which is shown once and never stored. */
  hash: string;
  /** `sign-on` has no secret. Its hash is that of an identity at the provider, which it ties to the actor. */
  use: 'api' | 'session' | 'sign-on' | OneTimeUse;
  label: string;
  scope?: TokenScope;
  createdAt: string;
  expiresAt: string | null;
  /** Null in the first version of the event, where only its event says who. */
  maker: Maker | null;
  /** As far as the log knows. */
  lastUsedAt?: string;
}

export interface Profile {
  name?: string;
  email?: string;
}

export interface ActorState {
  profile?: Profile;
  /** Null before it is created, and once it is removed. */
  role: Role | null;
  /** Only once it is removed: who gets its conversations. */
  heir?: string;
  /** Only for `admin`: by the hash of each admin token that was replaced, that of the next. */
  successors?: Record<string, string>;
  tokens: Token[];
}

export type ActorFinder = (id: string) => ActorState | undefined;

export type ActorEvent =
  | { type: 'actor-created' | 'role-changed'; role: Role }
  | { type: 'actor-removed'; heir: string }
  | { type: 'admin-token-replaced'; from: string; to: string }
  | { type: 'profile-set'; profile: Profile }
  | { type: 'token-issued'; token: Token }
  | { type: 'token-revoked' | 'link-redeemed'; token: string }
  | { type: 'token-used'; token: string; usedAt: string }
  | { type: 'raw-stream-read'; stream: string; after: number }
  /** A replay of this stream, or with null the audit log. */
  | { type: 'audit-read'; stream: string | null };

export const actorStreams: Decider<ActorState, ActorEvent> = {
  category: 'actor',
  types: {
    'actor-created': true,
    'role-changed': true,
    'actor-removed': true,
    'admin-token-replaced': true,
    'profile-set': true,
    'token-issued': true,
    'token-revoked': true,
    'link-redeemed': true,
    'token-used': true,
    'raw-stream-read': true,
    'audit-read': true,
  },
  upcasters: {
    'token-issued': [(data) => ({ token: { ...(data as { token: object }).token, maker: null } })],
  },
  initial: { role: null, tokens: [] },
  evolve(actor, event, at) {
    switch (event.type) {
      case 'actor-created':
      case 'role-changed':
        return { ...actor, role: event.role };
      case 'actor-removed':
        return { ...actor, role: null, heir: event.heir, tokens: [] };
      case 'admin-token-replaced':
        return { ...actor, successors: { ...actor.successors, [event.from]: event.to } };
      case 'profile-set':
        return { ...actor, profile: event.profile };
      case 'token-issued':
        return { ...actor, tokens: [...liveTokens(actor, at), event.token] };
      case 'token-revoked':
      case 'link-redeemed':
        return { ...actor, tokens: actor.tokens.filter(({ id }) => id !== event.token) };
      case 'token-used': {
        const { token, usedAt: lastUsedAt } = event;
        return {
          ...actor,
          tokens: actor.tokens.map((one) => (one.id === token ? { ...one, lastUsedAt } : one)),
        };
      }
      case 'raw-stream-read':
      case 'audit-read':
        return actor;
    }
  },
};

export function liveTokens({ tokens }: ActorState, at: string): Token[] {
  return tokens.filter(({ expiresAt }) => expiresAt === null || expiresAt > at);
}

/**
 * What lets anyone in as this actor. A link is good only as long as the token that made it. That token may be
 * another actor's, and so in another stream, which is why no event ends the link.
 */
export function credentialsOf(actor: ActorState, actors: ActorFinder, at: string): Token[] {
  return liveTokens(actor, at).filter(({ use, maker }) => {
    if ((use !== 'link' && use !== 'invitation') || !maker?.token) return true;
    const making = actors(maker.actor);
    return making !== undefined && liveTokens(making, at).some(({ id }) => id === maker.token);
  });
}

export function createActor(actor: ActorState, id: string, role: Role, token: Token): ActorEvent[] {
  if (actor.heir !== undefined)
    throw new DecklogError('conflict', `${id} was removed, and a name is never used again.`, 'Pick another.');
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

export function issueToken(actor: ActorState, token: Token): ActorEvent[] {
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

/** A start must not fail on the limit, nor may a server that keeps restarting use it up. So the oldest of its links end. */
export function issueLinkOfStart(actor: ActorState, link: Token): ActorEvent[] {
  const earlier = liveTokens(actor, link.createdAt).filter(
    ({ use, maker }) => use === 'link' && maker?.actor === link.maker?.actor,
  );
  return [
    ...earlier.slice(0, 1 - MAX_LINKS_OF_STARTS).flatMap(({ id }) => revokeToken(actor, id)),
    { type: 'token-issued', token: link },
  ];
}

export function revokeToken(actor: ActorState, token: string): ActorEvent[] {
  if (!actor.tokens.some(({ id }) => id === token))
    throw new DecklogError('not_found', 'There is no such token.');
  return [{ type: 'token-revoked', token }];
}

export function noteUse({ tokens }: ActorState, token: string, usedAt: string): ActorEvent[] {
  const isNews = tokens.some(({ id, lastUsedAt = '' }) => id === token && lastUsedAt < usedAt);
  return isNews ? [{ type: 'token-used', token, usedAt }] : [];
}

export function inviteDevice(actor: ActorState, invitation: Token): ActorEvent[] {
  if (actor.role === 'host')
    throw new DecklogError('refused', 'A host cannot sign in to a browser.', 'Issue it a token instead.');
  return issueToken(actor, invitation);
}

export function requireLink(credentials: Token[], use: OneTimeUse, hash: string): Token {
  const link = credentials.find((token) => token.hash === hash && token.use === use);
  if (!link) throw linkIsSpent();
  return link;
}

/** Whoever made the link could have opened it, so the session counts as made by them. */
export function redeemLink(actor: ActorState, link: Token, session: Token): ActorEvent[] {
  return [
    { type: 'link-redeemed', token: link.id },
    sessionIssued(actor, { ...session, maker: link.maker ?? session.maker }),
  ];
}

/** A second browser of one make is numbered, so that the two can be told apart. */
export function sessionIssued({ tokens }: ActorState, session: Token): ActorEvent {
  let { label } = session;
  for (let number = 2; tokens.some((token) => token.label === label); number += 1)
    label = `${session.label} (${number})`;
  return { type: 'token-issued', token: { ...session, label } };
}

export function linkIsSpent(): DecklogError {
  return new DecklogError(
    'unauthenticated',
    'This link was already used, was revoked, or has expired.',
    'Get a new link.',
  );
}
