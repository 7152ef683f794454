import { randomUUID } from 'node:crypto';
import { Inject, Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import {
  actorStreams,
  createActor,
  inviteDevice,
  issueToken,
  linkIsSpent,
  liveTokens,
  redeemLink,
  requireLink,
  revokeToken,
  type ActorFact,
  type ActorState,
  type OneTimeUse,
  type Token,
} from '../../../libs/access/index.js';
import { sha256 } from '../../../libs/contracts/digest.js';
import {
  DecklogError,
  type Actor,
  type NewActor,
  type NewToken,
  type Role,
  type TokenInfo,
} from '../../../libs/contracts/index.js';
import type { EventLog } from '../../../libs/event-log/index.js';
import { CommandLoop, type Origin } from '../../../libs/event-sourcing/index.js';
import { newSecret } from '../startup/data-folder.js';
import { EVENT_LOG } from '../startup/resources.js';
import { passOverUnreadable } from '../storage/pass-over-unreadable.js';
import { ReadModels } from '../storage/read-models.js';
import { Freshness } from './freshness.js';
import { Origins } from './origins.js';
import { systemOrigin } from './system-origin.js';

export const ADMIN: Actor = { id: 'admin', role: 'admin' };
export const SESSION_LIFETIME_MS = 30 * 24 * 60 * 60 * 1000;
const LINK_LIFETIME_MS = 15 * 60 * 1000;
const INVITATION_LIFETIME_MS = 7 * 24 * 60 * 60 * 1000;
const LIFETIMES_MS: Record<Token['use'], number | null> = {
  api: null,
  link: LINK_LIFETIME_MS,
  invitation: INVITATION_LIFETIME_MS,
  session: SESSION_LIFETIME_MS,
};
const TYPES: Record<Token['use'], TokenInfo['type']> = {
  api: 'token',
  link: 'invitation',
  invitation: 'invitation',
  session: 'browser',
};

export interface IssuedInvitation {
  actor: Actor;
  code: string;
  expiresAt: string;
}

@Injectable()
export class Actors implements OnApplicationBootstrap {
  private readonly loop: CommandLoop<ActorState, ActorFact>;

  constructor(
    @Inject(EVENT_LOG) eventLog: EventLog,
    private readonly readModels: ReadModels,
    private readonly freshness: Freshness,
    private readonly origins: Origins,
  ) {
    this.loop = new CommandLoop(eventLog, actorStreams, readModels.actors);
  }

  async onApplicationBootstrap(): Promise<void> {
    await this.loop
      .execute(ADMIN.id, systemOrigin('server'), ({ role }) =>
        role ? [] : [{ type: 'actor-created', role: ADMIN.role }],
      )
      .catch(passOverUnreadable);
  }

  async create({ id, role }: Actor, origin: Origin): Promise<NewActor> {
    const { secret, token } = mintToken('api', 'First token');
    await this.loop.execute(id, origin, (actor) => createActor(actor, id, role, token));
    return { id, role, token: secret };
  }

  require(id: string): ActorState {
    const actor = this.readModels.actors.latest(id)?.state;
    if (!actor)
      throw new DecklogError(
        'not_found',
        'There is no such actor.',
        'An admin creates one with POST /api/v1/actors.',
      );
    return actor;
  }

  tokensOf(id: string, current: string | null = null): TokenInfo[] {
    return liveTokens(this.require(id), new Date().toISOString())
      .filter(({ use }) => use !== 'link')
      .map((token) => infoOf(token, current));
  }

  async issueToken(id: string, label: string, origin: Origin): Promise<NewToken> {
    const { secret, token } = mintToken('api', label);
    await this.loop.execute(id, origin, (actor) => issueToken(actor, token));
    return { ...infoOf(token), token: secret };
  }

  async revokeToken(id: string, token: string, origin: Origin): Promise<TokenInfo> {
    const { before } = await this.loop.execute(id, origin, (actor) => revokeToken(actor, token));
    return infoOf(before.tokens.find((candidate) => candidate.id === token) as Token);
  }

  async issueSignInLink(id: string, origin: Origin): Promise<{ url: string; expiresAt: string | null }> {
    const { secret, token } = mintToken('link', 'Sign-in link');
    await this.loop.execute(id, origin, (actor) => issueToken(actor, token));
    return { url: `${this.origins.browserUrl()}/sign-in?code=${secret}`, expiresAt: token.expiresAt };
  }

  async invite({ id, role }: Actor, origin: Origin): Promise<IssuedInvitation> {
    const { secret, token } = mintToken('invitation', 'Invitation');
    await this.loop.execute(id, origin, (actor) => createActor(actor, id, role, token));
    return { actor: { id, role }, code: secret, expiresAt: token.expiresAt as string };
  }

  /** People have their own next device at hand, so their own link need not last. */
  async inviteDevice(id: string, origin: Origin): Promise<IssuedInvitation> {
    const lifetimeMs = id === origin.actor ? LINK_LIFETIME_MS : INVITATION_LIFETIME_MS;
    const { secret, token } = mintToken('invitation', 'Invitation', lifetimeMs);
    const { state } = await this.loop.execute(id, origin, (actor) => inviteDevice(actor, token));
    return { actor: { id, role: state.role as Role }, code: secret, expiresAt: token.expiresAt as string };
  }

  async invitedBy(code: string): Promise<Actor> {
    const id = await this.ownerOfLink(code);
    const actor = this.require(id);
    requireLink(actor, 'invitation', sha256(code), new Date().toISOString());
    return { id, role: actor.role as Role };
  }

  /** Returns the secret of a new browser session. */
  async redeem(use: OneTimeUse, code: string, device: string, correlation: string): Promise<string> {
    const actor = await this.ownerOfLink(code);
    const { secret, token } = mintToken('session', device);
    await this.loop.execute(actor, { actor, causation: correlation, correlation }, (state) =>
      redeemLink(state, use, sha256(code), token),
    );
    return secret;
  }

  async recordAuditRead(stream: string | null, origin: Origin): Promise<void> {
    await this.loop.execute(origin.actor, origin, () => [{ type: 'audit-read', stream }]);
  }

  async recordRawRead(stream: string, after: number, origin: Origin): Promise<void> {
    await this.loop.execute(origin.actor, origin, () => [{ type: 'raw-stream-read', stream, after }]);
  }

  private async ownerOfLink(code: string): Promise<string> {
    await this.freshness.catchUp();
    const actor = this.readModels.actorTables.ownerOf(sha256(code));
    if (actor === undefined) throw linkIsSpent();
    return actor;
  }
}

function mintToken(
  use: Token['use'],
  label: string,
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
    },
  };
}

function infoOf({ id, use, label, createdAt, expiresAt }: Token, current: string | null = null): TokenInfo {
  return { id, type: TYPES[use], label, createdAt, expiresAt, current: id === current };
}
