import { randomUUID } from 'node:crypto';
import type { Caller } from '../../api/index.js';
import { sha256 } from '../../contracts/digest.js';
import { newSecret } from '../../settings/index.js';
import type { Token } from '../domain/actor.js';

export const SESSION_LIFETIME_MS = 30 * 24 * 60 * 60 * 1000;
export const LINK_LIFETIME_MS = 15 * 60 * 1000;
export const INVITATION_LIFETIME_MS = 7 * 24 * 60 * 60 * 1000;
const LIFETIMES_MS: Record<Token['use'], number | null> = {
  api: null,
  'sign-on': null,
  link: LINK_LIFETIME_MS,
  invitation: INVITATION_LIFETIME_MS,
  session: SESSION_LIFETIME_MS,
};

/** Who asks for a credential, and with which token. */
export type Asker = Pick<Caller, 'metadata' | 'token'>;

export function mintToken(
  use: Token['use'],
  label: string,
  { metadata: { actor }, token: madeWith }: Asker,
  lifetime = LIFETIMES_MS[use],
): { secret: string; token: Token } {
  const secret = newSecret();
  const now = Date.now();
  const expiresAt = lifetime === null ? null : new Date(now + lifetime).toISOString();
  return {
    secret,
    token: {
      id: randomUUID(),
      hash: sha256(secret),
      use,
      label,
      createdAt: new Date(now).toISOString(),
      expiresAt,
      maker: { actor, token: madeWith },
    },
  };
}
