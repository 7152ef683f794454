import { DecklogError, isPerson, type Role } from '../../contracts/index.js';
import type { Decider } from '../../event-sourcing/index.js';
import { ADMIN, type ActorEvent, type ActorState } from './actor.js';

/** What is left out stays, and null clears. */
export function setProfile(
  { profile = {} }: ActorState,
  { name = profile.name, email = profile.email }: { name?: string | null; email?: string | null },
): ActorEvent[] {
  const wanted = { ...(name && { name }), ...(email && { email }) };
  const isSame = wanted.name === profile.name && wanted.email === profile.email;
  return isSame ? [] : [{ type: 'profile-set', profile: wanted }];
}

export function changeRole(actor: ActorState, id: string, role: Role): ActorEvent[] {
  if (role === actor.role) return [];
  requirePerson(actor, id);
  return [{ type: 'role-changed', role }];
}

export function removePerson(actor: ActorState, id: string, heir: string): ActorEvent[] {
  if (actor.heir !== undefined) return [];
  requirePerson(actor, id);
  return [{ type: 'actor-removed', heir }];
}

/** Since `admin` stays as it is, no race between admins can leave the server without one. */
export function requirePerson({ role }: ActorState, id: string): void {
  if (role === null) throw new DecklogError('not_found', `There is no person ${id}.`);
  if (id === ADMIN.id)
    throw new DecklogError(
      'refused',
      'The built-in admin stays an admin, so that there always is one.',
      'To shut out whoever has its token, replace that.',
    );
  if (!isPerson({ role }))
    throw new DecklogError(
      'refused',
      `${id} is a ${role}, not a person.`,
      'To shut it out, revoke its tokens.',
    );
}

export interface NameClaimed {
  type: 'name-claimed';
  actor: string;
}

/** A stream for each name in lower case, whose first append decides between spellings on any server. */
export const nameStreams: Decider<string | null, NameClaimed> = {
  category: 'name',
  types: { 'name-claimed': true },
  initial: null,
  evolve: (_, { actor }) => actor,
};

export function claimName(holder: string | null, actor: string): NameClaimed[] {
  if (holder === null) return [{ type: 'name-claimed', actor }];
  if (holder === actor) return [];
  throw new DecklogError(
    'conflict',
    `The name ${actor} differs only in case from ${holder}.`,
    'Pick another.',
  );
}
