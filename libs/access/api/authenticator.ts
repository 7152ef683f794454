import type { EventEmitter } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { Injectable } from '@nestjs/common';
import { parseCookie } from 'cookie';
import { Origins } from '../../api/index.js';
import { sha256 } from '../../contracts/digest.js';
import { DecklogError, type Actor, type Role, type TokenScope } from '../../contracts/index.js';
import { Freshness } from '../../servers/index.js';
import { ADMIN, liveTokens } from '../domain/actor.js';
import { requireInScope, type Reach } from '../domain/scopes.js';
import { FailedSignIns } from '../limits.js';
import { Actors, TokenOwners } from '../projections/actors.js';
import { AdminToken } from './admin-token.js';
import { TokenUses } from './token-uses.js';

export const SESSION_COOKIE = 'decklog_session';
/** Decklog's own secrets are longer. Only an admin token that the operator chose can be shorter. */
const UNGUESSABLE_LENGTH = 32;
const EXPIRY_CHECK_MS = 1000;

export interface Identity extends Actor {
  /** Null for the admin token, which has no id in the log. */
  token: string | null;
  /** Absent for one who needs no token. */
  hash?: string;
  expiresAt?: string | null;
  scope?: TokenScope;
  via: 'bearer' | 'cookie';
}

export type Ending = 'tokenRevoked' | 'roleChanged';

@Injectable()
export class Authenticator {
  private readonly watched = new Map<EventEmitter, { identity: Identity; end: (why: Ending) => void }>();

  constructor(
    private readonly adminToken: AdminToken,
    private readonly actors: Actors,
    private readonly owners: TokenOwners,
    private readonly freshness: Freshness,
    private readonly origins: Origins,
    private readonly failedSignIns: FailedSignIns,
    private readonly uses: TokenUses,
  ) {
    actors.changes.subscribe(({ id }) => {
      for (const [channel, { identity }] of this.watched) if (identity.id === id) this.check(channel);
    });
    setInterval(() => {
      const now = new Date().toISOString();
      for (const [channel, { identity }] of this.watched)
        if (identity.expiresAt && identity.expiresAt <= now) this.check(channel);
    }, EXPIRY_CHECK_MS).unref();
  }

  /** Waits for the read models to reach the log first, so whatever the request then reads has the caller's own writes. */
  async authenticate(
    request: IncomingMessage,
    roles: readonly Role[],
    { name, evenIfBehind = false }: { name?: Reach; evenIfBehind?: boolean } = {},
  ): Promise<Identity> {
    const { headers } = request;
    this.origins.requireOwnOrigin(headers);
    const bearer = /^Bearer +(\S+)$/i.exec(headers.authorization ?? '')?.[1];
    const secret = bearer ?? parseCookie(headers.cookie ?? '')[SESSION_COOKIE];
    if (!secret)
      throw new DecklogError(
        'unauthenticated',
        'This needs a token.',
        'Send "Authorization: Bearer TOKEN", or open a sign-in link.',
      );
    if (bearer === undefined) this.origins.requireOwnHost(headers);

    const hash = sha256(secret);
    const isGuessable = secret.length < UNGUESSABLE_LENGTH;
    // A guess that meets an outage is not counted as failed, so a right one must fare no better.
    if (!evenIfBehind || isGuessable || !this.holderOf(hash)) await this.freshness.catchUp();
    if (isGuessable) this.failedSignIns.requireNotGuessing(request);
    const holder = this.holderOf(hash);
    if (!holder)
      throw new DecklogError(
        'unauthenticated',
        'The token is unknown, revoked or expired.',
        'Ask an admin for a new one.',
      );
    this.noteUse(holder);
    if (!roles.includes(holder.role))
      throw new DecklogError('forbidden', `This is for these roles: ${roles.join(', ')}.`);
    requireInScope(holder.scope, name);
    return { via: bearer === undefined ? 'cookie' : 'bearer', ...holder };
  }

  /** A socket, a download or a long poll would otherwise go on with the token and the role that it began with. */
  watch(channel: EventEmitter, identity: Identity, end: (why: Ending) => void): void {
    this.watched.set(channel, { identity, end });
    channel.once('close', () => this.watched.delete(channel));
  }

  check(channel: EventEmitter): void {
    const { identity, end } = this.watched.get(channel) ?? {};
    if (!identity?.hash) return;
    const holder = this.identityOf(identity.id, identity.hash);
    if (holder?.role !== identity.role) end?.(holder ? 'roleChanged' : 'tokenRevoked');
  }

  noteUse({ id, token }: Pick<Identity, 'id' | 'token'>): void {
    if (token !== null) this.uses.note(id, token);
  }

  private holderOf(hash: string): Omit<Identity, 'via'> | undefined {
    if (hash === this.adminToken.hash) return this.identityOf(ADMIN.id, hash);
    const id = this.owners.of(hash);
    if (id === undefined) return undefined;
    this.actors.requireRunning(id);
    return this.identityOf(id, hash);
  }

  private identityOf(id: string, hash: string): Omit<Identity, 'via'> | undefined {
    if (hash === this.adminToken.hash) return { ...ADMIN, token: null, hash };
    const actor = this.actors.find(id);
    if (!actor?.role) return undefined;
    const token = liveTokens(actor, new Date().toISOString()).find(
      (live) => live.hash === hash && (live.use === 'api' || live.use === 'session'),
    );
    return (
      token && { id, role: actor.role, token: token.id, hash, scope: token.scope, expiresAt: token.expiresAt }
    );
  }
}
