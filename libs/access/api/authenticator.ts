import type { IncomingMessage, ServerResponse } from 'node:http';
import { Injectable, type Type } from '@nestjs/common';
import { parseCookie } from 'cookie';
import { defer, filter, first, merge, repeat, startWith, timer, type Observable } from 'rxjs';
import type { WebSocket } from 'ws';
import { Origins } from '../../api/index.js';
import { sha256 } from '../../contracts/digest.js';
import { CLOSE_CODES, DecklogError, type Actor, type Role, type TokenScope } from '../../contracts/index.js';
import { Freshness } from '../../servers/index.js';
import { liveTokens, type ActorEvent } from '../domain/actor.js';
import { requireInScope, type Reach } from '../domain/scopes.js';
import { FailedSignIns } from '../limits.js';
import { Actors, TokenOwners } from '../projections/actors.js';
import { ADMIN, AdminToken } from './credentials.js';
import { TokenUses } from './token-uses.js';

export const SESSION_COOKIE = 'decklog_session';
/** Decklog's own secrets are longer. Only an admin token that the operator chose can be shorter. */
const UNGUESSABLE_LENGTH = 32;
const MAX_TIMER_MS = 60 * 60_000;

export interface Identity extends Actor {
  /** Null for the configured admin token, which is not in the log and is replaced by changing the setting. */
  token: string | null;
  scope?: TokenScope;
  via: 'bearer' | 'cookie';
}

@Injectable()
export class Authenticator {
  private readonly adminTokenHash: string;
  /** With the token that each was asked for with. */
  private readonly openAnswers = new Map<ServerResponse, string>();

  constructor(
    adminToken: AdminToken,
    private readonly actors: Actors,
    private readonly owners: TokenOwners,
    private readonly freshness: Freshness,
    private readonly origins: Origins,
    private readonly failedSignIns: FailedSignIns,
    private readonly uses: TokenUses,
  ) {
    this.adminTokenHash = sha256(adminToken.secret);
    actors.changes.subscribe(({ events }) => {
      for (const [answer, token] of this.openAnswers) if (revokes(events, token)) answer.destroy();
    });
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

  /** A download or a worker's wait for a task would otherwise go on giving after its token was revoked. */
  endWithToken(answer: ServerResponse, token: string): void {
    if (answer.destroyed) return;
    this.openAnswers.set(answer, token);
    answer.on('close', () => this.openAnswers.delete(answer));
  }

  noteUse({ id, token }: Pick<Identity, 'id' | 'token'>): void {
    if (token !== null) this.uses.note(id, token);
  }

  private isStillValid({ id, token }: Identity): boolean {
    const actor = this.actors.find(id);
    return (
      token === null ||
      (actor !== undefined && liveTokens(actor, new Date().toISOString()).some((live) => live.id === token))
    );
  }

  /** Fires once the identity is no longer good: its token was revoked, or has expired. */
  endOf(identity: Identity): Observable<unknown> {
    const { id, token } = identity;
    const expiresAt = this.actors.find(id)?.tokens.find((one) => one.id === token)?.expiresAt;
    const expiry = expiresAt ? Date.parse(expiresAt) : Infinity;
    const clock = defer(() => timer(Math.min(expiry - Date.now(), MAX_TIMER_MS))).pipe(repeat());
    return merge(this.actors.changes.pipe(filter((step) => step.id === id)), clock).pipe(
      startWith(null),
      first(() => !this.isStillValid(identity)),
    );
  }

  private holderOf(hash: string): Omit<Identity, 'via'> | undefined {
    if (hash === this.adminTokenHash) return { ...ADMIN, token: null };
    const id = this.owners.of(hash);
    if (id !== undefined) this.actors.requireRunning(id);
    const actor = id === undefined ? undefined : this.actors.find(id);
    if (id === undefined || !actor?.role) return undefined;
    const token = liveTokens(actor, new Date().toISOString()).find(
      (live) => live.hash === hash && (live.use === 'api' || live.use === 'session'),
    );
    return token && { id, role: actor.role, token: token.id, scope: token.scope };
  }
}

function revokes(events: ActorEvent[], token: string | null): boolean {
  return events.some((event) => event.type === 'token-revoked' && event.token === token);
}

export type AuthenticatedUpgrade = IncomingMessage & { identity: Identity };

/** For a gateway with more rules than roles. It authenticates the caller, or throws the refusal. */
export interface UpgradeGate {
  admit(request: IncomingMessage): Promise<Identity>;
}

/** What a gateway declares. One that names no roles lets nobody in. */
export interface GatewayRules {
  path: string;
  roles?: readonly Role[];
  gate?: () => Type<UpgradeGate>;
  maxPayload?: number;
}

const PING_INTERVAL_MS = 20_000;
const MAX_UNANSWERED_PINGS = 3;

/** Closes a socket whose other end has gone silent, or whose token is no longer good. */
export function keepWatch(socket: WebSocket, identity: Identity, authenticator: Authenticator): void {
  let unanswered = 0;
  const pinging = setInterval(() => {
    if (unanswered >= MAX_UNANSWERED_PINGS) socket.terminate();
    else if (socket.readyState === socket.OPEN) socket.ping();
    unanswered += 1;
  }, PING_INTERVAL_MS);
  const revocation = authenticator
    .endOf(identity)
    .subscribe(() => socket.close(CLOSE_CODES.tokenRevoked, 'The token was revoked or has expired.'));

  socket.on('pong', () => {
    unanswered = 0;
    authenticator.noteUse(identity);
  });
  socket.once('close', () => {
    clearInterval(pinging);
    revocation.unsubscribe();
  });
}
