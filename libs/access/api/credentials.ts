import { Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { Origins } from '../../api/index.js';
import { sha256 } from '../../contracts/digest.js';
import {
  DecklogError,
  type Actor,
  type NewActor,
  type NewToken,
  type Person,
  type Role,
  type TokenInfo,
} from '../../contracts/index.js';
import type { BodyOf } from '../../contracts/routes/index.js';
import { EventLog, passOverUnreadable } from '../../event-log/index.js';
import { CommandBus, streamName, systemMetadata, type Metadata } from '../../event-sourcing/index.js';
import { Freshness } from '../../servers/index.js';
import {
  actorStreams,
  ADMIN,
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
  type OneTimeUse,
  type Token,
} from '../domain/actor.js';
import { claimName, setProfile } from '../domain/people.js';
import { Actors, Names, TokenOwners } from '../projections/actors.js';
import { AdminToken } from './admin-token.js';
import { INVITATION_LIFETIME_MS, LINK_LIFETIME_MS, mintToken, type Asker } from './mint-token.js';
import { TokenUses } from './token-uses.js';

const TASKS_TOKEN_LIFETIME_MS = 90 * 24 * 60 * 60 * 1000;
const LATEST_EXPIRY = Date.parse('9999-12-31T23:59:59.999Z');
const TYPES: Record<Token['use'], TokenInfo['type']> = {
  api: 'token',
  'sign-on': 'single-sign-on',
  link: 'invitation',
  invitation: 'invitation',
  session: 'browser',
};

export interface IssuedInvitation {
  actor: Actor;
  code: string;
  expiresAt: string;
}

/**
 * Makes and ends actors' tokens, sign-in links and invitations. A secret is shown only once, so its answer does not
 * depend on the projections. The request that uses it waits for them.
 */
@Injectable()
export class Credentials implements OnApplicationBootstrap {
  constructor(
    private readonly eventLog: EventLog,
    private readonly commands: CommandBus,
    private readonly actors: Actors,
    private readonly names: Names,
    private readonly owners: TokenOwners,
    private readonly adminToken: AdminToken,
    private readonly freshness: Freshness,
    private readonly origins: Origins,
    private readonly uses: TokenUses,
  ) {}

  async onApplicationBootstrap(): Promise<void> {
    await this.commands
      .append(this.actors, ADMIN.id, systemMetadata('server'), ({ role }) =>
        role ? [] : [{ type: 'actor-created' as const, role: ADMIN.role }],
      )
      .catch(passOverUnreadable);
  }

  async create({ id, role }: Actor, asker: Asker): Promise<NewActor> {
    const { secret, token } = mintToken('api', 'First token', asker);
    await this.begin(id, asker.metadata, (actor) => createActor(actor, id, role, token));
    return { id, role, token: secret };
  }

  /** Actors from before names were claimed have no claim, and two of those may differ only in case. */
  async begin(id: string, metadata: Metadata, create: (actor: ActorState) => ActorEvent[]): Promise<void> {
    const name = id.toLowerCase();
    const twin = this.actors.ids().find((other) => other.toLowerCase() === name) ?? null;
    if (!this.actors.find(id))
      await this.commands.append(this.names, name, metadata, (holder) => claimName(holder ?? twin, id));
    await this.commands.append(this.actors, id, metadata, create);
  }

  tokensOf(id: string): Token[] {
    return this.credentialsIn(this.actors.require(id));
  }

  listTokens(id: string, current: string | null): Promise<TokenInfo[]> {
    return this.describe(id, this.tokensOf(id), current);
  }

  async issueToken(
    id: string,
    { label = '', scope, expiresAt }: BodyOf<'POST actors/:id/tokens'>,
    asker: Asker,
  ): Promise<NewToken> {
    const { secret, token } = mintToken(
      'api',
      label,
      asker,
      scope === 'tasks' ? TASKS_TOKEN_LIFETIME_MS : null,
    );
    if (scope) token.scope = scope;
    if (expiresAt !== undefined) {
      if (!(Date.parse(expiresAt) > Date.now()))
        throw new DecklogError('invalid_input', 'expiresAt must be a time in the future.');
      token.expiresAt = new Date(Math.min(Date.parse(expiresAt), LATEST_EXPIRY)).toISOString();
    }
    await this.commands.append(this.actors, id, asker.metadata, (actor) => issueToken(actor, token));
    return { ...this.infoOf(token, asker.metadata.actor), token: secret };
  }

  async revokeToken(id: string, token: string, metadata: Metadata): Promise<TokenInfo> {
    const { before } = await this.commands.append(this.actors, id, metadata, (actor) =>
      revokeToken(actor, token),
    );
    const revoked = before.tokens.filter((candidate) => candidate.id === token);
    return (await this.describe(id, revoked))[0] as TokenInfo;
  }

  async issueSignInLink(
    id: string,
    asker: Asker,
    issue = issueToken,
  ): Promise<{ url: string; expiresAt: string }> {
    const { secret, token } = this.mintLink('link', 'Sign-in link', asker);
    await this.commands.append(this.actors, id, asker.metadata, (actor) => issue(actor, token));
    return {
      url: `${this.origins.browserUrl()}/sign-in?code=${secret}`,
      expiresAt: token.expiresAt as string,
    };
  }

  async invite({ id, role, ...profile }: Person, asker: Asker): Promise<IssuedInvitation> {
    const { secret, token } = this.mintLink('invitation', 'Invitation', asker);
    await this.begin(id, asker.metadata, (actor) => [
      ...createActor(actor, id, role, token),
      ...setProfile(actor, profile),
    ]);
    return { actor: { id, role }, code: secret, expiresAt: token.expiresAt as string };
  }

  /** People have their own next device at hand, so their own link need not last. */
  async inviteDevice(id: string, asker: Asker): Promise<IssuedInvitation> {
    const lifetimeMs = id === asker.metadata.actor ? LINK_LIFETIME_MS : INVITATION_LIFETIME_MS;
    const { secret, token } = this.mintLink('invitation', 'Invitation', asker, lifetimeMs);
    const { state } = await this.commands.append(this.actors, id, asker.metadata, (actor) =>
      inviteDevice(actor, token),
    );
    return { actor: { id, role: state.role as Role }, code: secret, expiresAt: token.expiresAt as string };
  }

  async invitedBy(code: string): Promise<Actor> {
    const { actor: id, hash } = await this.findLink(code);
    requireLink(this.tokensOf(id), 'invitation', hash);
    return { id, role: this.actors.requirePresent(id).role };
  }

  /** Returns the secret of a new browser session. */
  async redeem(use: OneTimeUse, code: string, device: string, correlation: string): Promise<string> {
    const { actor, hash } = await this.findLink(code);
    const metadata = { actor, causation: correlation, correlation };
    const { secret, token } = mintToken('session', device, { metadata, token: null });
    await this.commands.append(this.actors, actor, metadata, (state) =>
      redeemLink(state, requireLink(this.credentialsIn(state), use, hash), token),
    );
    return secret;
  }

  private credentialsIn(actor: ActorState): Token[] {
    return credentialsOf(actor, (id) => this.actors.find(id), new Date().toISOString());
  }

  async describe(id: string, tokens: Token[], current: string | null = null): Promise<TokenInfo[]> {
    const issuers = new Map<string, string>();
    if (tokens.some(({ maker }) => maker === null))
      for await (const { type, data, metadata } of this.eventLog.read(streamName(actorStreams, id)))
        if (type === 'token-issued') issuers.set((data as { token: Token }).token.id, metadata.actor);
    return tokens.map((token) =>
      this.infoOf(token, token.maker?.actor ?? issuers.get(token.id) ?? id, current),
    );
  }

  private infoOf(token: Token, madeBy: string, current: string | null = null): TokenInfo {
    const { id, use, label, scope, createdAt, expiresAt } = token;
    const lastUsedAt = this.uses.lastOf(token);
    return {
      id,
      type: TYPES[use],
      label,
      scope,
      createdAt,
      expiresAt,
      lastUsedAt,
      madeBy,
      current: id === current,
    };
  }

  /** The admin token has no id in the log. A link that it makes is hashed with it, and so ends when it is replaced. */
  private mintLink(...terms: Parameters<typeof mintToken>): ReturnType<typeof mintToken> {
    const { secret, token } = mintToken(...terms);
    return {
      secret,
      token: token.maker?.token ? token : { ...token, hash: sha256(secret + this.adminToken.pepper) },
    };
  }

  private async findLink(code: string): Promise<{ actor: string; hash: string }> {
    await this.freshness.catchUp();
    for (const hash of [sha256(code), sha256(code + this.adminToken.pepper)]) {
      const actor = this.owners.of(hash);
      if (actor !== undefined) return { actor, hash };
    }
    throw linkIsSpent();
  }
}
