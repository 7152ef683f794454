import {
  changeRole,
  liveTokens,
  MAX_TOKENS_PER_ACTOR,
  revokeToken,
  sessionIssued,
  setProfile,
  type ActorEvent,
  type ActorState,
  type Profile,
  type Token,
} from '../../access/index.js';
import { digestOf } from '../../contracts/digest.js';
import { DecklogError, Email, FullName, type Role } from '../../contracts/index.js';
import type { Settings } from '../../settings/index.js';
import type { Claims } from './provider.js';

const WIDEST_FIRST: Role[] = ['admin', 'member', 'auditor', 'guest'];

/** Whom the provider vouches for. */
export interface Visitor {
  /** Of the issuer and the subject, which are all that a person cannot choose. */
  hash: string;
  /** Only a wish, for one who is new here. */
  name: string;
  role: Role;
  profile: Profile;
}

export function visitorOf(claims: Claims, { oidcRoles = '', oidcGroupsClaim }: Settings): Visitor {
  const groups: unknown[] = [claims[oidcGroupsClaim]].flat();
  const pairs = oidcRoles.split(',').map((pair) => pair.trim());
  const role = WIDEST_FIRST.find((one) =>
    groups.some((group) => typeof group === 'string' && pairs.includes(`${group}=${one}`)),
  );
  if (!role)
    throw new DecklogError(
      'forbidden',
      'You are in no group that has a role in Decklog.',
      `Ask an admin, who can check the claim "${oidcGroupsClaim}" against DECKLOG_OIDC_ROLES.`,
    );
  const hash = digestOf([claims.iss, claims.sub]);
  const [wish = ''] = [claims.preferred_username, claims.email].filter((text) => typeof text === 'string');
  const name = wish
    .normalize('NFKD')
    .replace(/@.*|\p{M}/gsu, '')
    .replace(/[^\w.-]+/g, '-')
    .replace(/^[_.-]+/, '')
    .slice(0, 64)
    .toLowerCase();
  const email = claims.email_verified === true ? claims.email : undefined;
  return {
    hash,
    name: name || `person-${hash.slice(0, 8)}`,
    role,
    profile: { name: ifValid(claims.name, FullName), email: ifValid(email, Email) },
  };
}

function ifValid(claim: unknown, { pattern = '' }: typeof Email): string | undefined {
  return typeof claim === 'string' && new RegExp(pattern, 'u').test(claim) ? claim : undefined;
}

export function tieOf({ tokens }: ActorState, { hash }: Pick<Visitor, 'hash'>): Token | undefined {
  return tokens.find((token) => token.hash === hash);
}

/** What the person or an admin has set as their name and email stays. */
export function signOn(actor: ActorState, id: string, visitor: Visitor, session: Token): ActorEvent[] {
  const tie = tieOf(actor, visitor);
  if (actor.heir !== undefined)
    throw new DecklogError('forbidden', `${id} was removed from Decklog.`, 'Ask an admin.');
  if (!tie)
    throw new DecklogError(
      'forbidden',
      `Single sign-on was disconnected for ${id}.`,
      'Sign in by a link from an admin, and connect it again under "Tokens and devices".',
    );
  // Signing in must go on working, however many browsers were left without signing out.
  const live = liveTokens(actor, session.createdAt);
  const oldest = live.length >= MAX_TOKENS_PER_ACTOR && live.find(({ use }) => use === 'session');
  return [
    ...changeRole(actor, id, visitor.role),
    ...setProfile(actor, { ...visitor.profile, ...actor.profile }),
    ...(oldest ? revokeToken(actor, oldest.id) : []),
    sessionIssued(actor, { ...session, maker: { actor: id, token: tie.id } }),
  ];
}
