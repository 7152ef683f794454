import { randomUUID } from 'node:crypto';
import { Inject, Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import {
  actorStreams,
  createActor,
  credentialsOf,
  inviteDevice,
  issueToken,
  linkIsSpent,
  redeemLink,
  requireLink,
  revokeToken,
  type ActorEvent,
  type ActorState,
  type Maker,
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
import { CommandLoop, streamName, type Metadata } from '../../../libs/event-sourcing/index.js';
import { newSecret } from '../startup/data-folder.js';
import { ADMIN_TOKEN, EVENT_LOG } from '../startup/resources.js';
import { passOverUnreadable } from '../storage/pass-over-unreadable.js';
import { ReadModels } from '../storage/read-models.js';
import { Freshness } from './freshness.js';
import { Origins } from './origins.js';
import { systemMetadata } from './system-metadata.js';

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

/** The caller's own token. */
type MadeWith = Maker['token'];

export interface IssuedInvitation {
  actor: Actor;
  code: string;
  expiresAt: string;
}

@Injectable()
export class Actors implements OnApplicationBootstrap {
  private readonly loop: CommandLoop<ActorState, ActorEvent>;

  constructor(
    @Inject(EVENT_LOG) private readonly eventLog: EventLog,
    @Inject(ADMIN_TOKEN) private readonly adminToken: string,
    private readonly readModels: ReadModels,
    private readonly freshness: Freshness,
    private readonly origins: Origins,
  ) {
    this.loop = new CommandLoop(eventLog, actorStreams, readModels.actors);
  }

  async onApplicationBootstrap(): Promise<void> {
    await this.loop
      .execute(ADMIN.id, systemMetadata('server'), ({ role }) =>
        role ? [] : [{ type: 'actor-created', role: ADMIN.role }],
      )
      .catch(passOverUnreadable);
  }

  async create({ id, role }: Actor, metadata: Metadata, madeWith: MadeWith = null): Promise<NewActor> {
    const { secret, token } = mintToken('api', 'First token', metadata, madeWith);
    await this.loop.execute(id, metadata, (actor) => createActor(actor, id, role, token));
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

  tokensOf(id: string): Token[] {
    return this.credentialsIn(this.require(id));
  }

  listTokens(id: string, current: string | null): Promise<TokenInfo[]> {
    return this.describe(id, this.tokensOf(id), current);
  }

  async issueToken(
    id: string,
    label: string,
    metadata: Metadata,
    madeWith: MadeWith = null,
  ): Promise<NewToken> {
    const { secret, token } = mintToken('api', label, metadata, madeWith);
    await this.loop.execute(id, metadata, (actor) => issueToken(actor, token));
    return { ...infoOf(token, metadata.actor), token: secret };
  }

  async revokeToken(id: string, token: string, metadata: Metadata): Promise<TokenInfo> {
    const { before } = await this.loop.execute(id, metadata, (actor) => revokeToken(actor, token));
    const revoked = before.tokens.filter((candidate) => candidate.id === token);
    return (await this.describe(id, revoked))[0] as TokenInfo;
  }

  async issueSignInLink(
    id: string,
    metadata: Metadata,
    madeWith: MadeWith = null,
  ): Promise<{ url: string; expiresAt: string | null }> {
    const { secret, token } = this.mintLink('link', 'Sign-in link', metadata, madeWith);
    await this.loop.execute(id, metadata, (actor) => issueToken(actor, token));
    return { url: `${this.origins.browserUrl()}/sign-in?code=${secret}`, expiresAt: token.expiresAt };
  }

  async invite({ id, role }: Actor, metadata: Metadata, madeWith: MadeWith): Promise<IssuedInvitation> {
    const { secret, token } = this.mintLink('invitation', 'Invitation', metadata, madeWith);
    await this.loop.execute(id, metadata, (actor) => createActor(actor, id, role, token));
    return { actor: { id, role }, code: secret, expiresAt: token.expiresAt as string };
  }

  /** People have their own next device at hand, so their own link need not last. */
  async inviteDevice(id: string, metadata: Metadata, madeWith: MadeWith): Promise<IssuedInvitation> {
    const lifetimeMs = id === metadata.actor ? LINK_LIFETIME_MS : INVITATION_LIFETIME_MS;
    const { secret, token } = this.mintLink('invitation', 'Invitation', metadata, madeWith, lifetimeMs);
    const { state } = await this.loop.execute(id, metadata, (actor) => inviteDevice(actor, token));
    return { actor: { id, role: state.role as Role }, code: secret, expiresAt: token.expiresAt as string };
  }

  async invitedBy(code: string): Promise<Actor> {
    const { actor: id, hash } = await this.findLink(code);
    requireLink(this.tokensOf(id), 'invitation', hash);
    return { id, role: this.require(id).role as Role };
  }

  /** Returns the secret of a new browser session. */
  async redeem(use: OneTimeUse, code: string, device: string, correlation: string): Promise<string> {
    const { actor, hash } = await this.findLink(code);
    const metadata = { actor, causation: correlation, correlation };
    const { secret, token } = mintToken('session', device, metadata, null);
    await this.loop.execute(actor, metadata, (state) =>
      redeemLink(requireLink(this.credentialsIn(state), use, hash), token),
    );
    return secret;
  }

  async recordAuditRead(stream: string | null, metadata: Metadata): Promise<void> {
    await this.loop.execute(metadata.actor, metadata, () => [{ type: 'audit-read', stream }]);
  }

  async recordRawRead(stream: string, after: number, metadata: Metadata): Promise<void> {
    await this.loop.execute(metadata.actor, metadata, () => [{ type: 'raw-stream-read', stream, after }]);
  }

  private credentialsIn(actor: ActorState): Token[] {
    return credentialsOf(actor, (id) => this.readModels.actors.latest(id)?.state, new Date().toISOString());
  }

  private async describe(id: string, tokens: Token[], current: string | null = null): Promise<TokenInfo[]> {
    const issuers = new Map<string, string>();
    if (tokens.some(({ maker }) => maker === null))
      for await (const { type, data, metadata } of this.eventLog.read(streamName(actorStreams, id)))
        if (type === 'token-issued') issuers.set((data as { token: Token }).token.id, metadata.actor);
    return tokens.map((token) => infoOf(token, token.maker?.actor ?? issuers.get(token.id) ?? id, current));
  }

  /** The admin token has no id in the log. A link that it makes is hashed with it, and so ends when it is replaced. */
  private mintLink(...terms: Parameters<typeof mintToken>): ReturnType<typeof mintToken> {
    const { secret, token } = mintToken(...terms);
    return {
      secret,
      token: token.maker?.token ? token : { ...token, hash: sha256(secret + this.adminToken) },
    };
  }

  private async findLink(code: string): Promise<{ actor: string; hash: string }> {
    await this.freshness.catchUp();
    for (const hash of [sha256(code), sha256(code + this.adminToken)]) {
      const actor = this.readModels.actorTables.ownerOf(hash);
      if (actor !== undefined) return { actor, hash };
    }
    throw linkIsSpent();
  }
}

function mintToken(
  use: Token['use'],
  label: string,
  { actor }: Metadata,
  madeWith: MadeWith,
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

function infoOf(
  { id, use, label, createdAt, expiresAt }: Token,
  madeBy: string,
  current: string | null = null,
): TokenInfo {
  return { id, type: TYPES[use], label, createdAt, expiresAt, madeBy, current: id === current };
}
