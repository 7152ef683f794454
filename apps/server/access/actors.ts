import { randomUUID } from 'node:crypto';
import { Inject, Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import {
  actorStreams,
  createActor,
  issueToken,
  linkIsSpent,
  liveTokens,
  redeemLink,
  revokeToken,
  type ActorFact,
  type ActorState,
  type Token,
} from '../../../libs/access/index.js';
import { sha256 } from '../../../libs/contracts/digest.js';
import {
  DecklogError,
  type Actor,
  type NewActor,
  type NewToken,
  type TokenInfo,
} from '../../../libs/contracts/index.js';
import type { EventLog } from '../../../libs/event-log/index.js';
import { CommandLoop, type Origin } from '../../../libs/event-sourcing/index.js';
import { newSecret } from '../startup/data-folder.js';
import { EVENT_LOG } from '../startup/resources.js';
import { ReadModels } from '../storage/read-models.js';
import { Origins } from './origins.js';
import { systemOrigin } from './system-origin.js';

export const ADMIN: Actor = { id: 'admin', role: 'admin' };
export const SESSION_LIFETIME_MS = 30 * 24 * 60 * 60 * 1000;
const LINK_LIFETIME_MS = 15 * 60 * 1000;
const LIFETIMES_MS: Record<Token['use'], number | null> = {
  api: null,
  link: LINK_LIFETIME_MS,
  session: SESSION_LIFETIME_MS,
};

@Injectable()
export class Actors implements OnApplicationBootstrap {
  private readonly loop: CommandLoop<ActorState, ActorFact>;

  constructor(
    @Inject(EVENT_LOG) eventLog: EventLog,
    private readonly readModels: ReadModels,
    private readonly origins: Origins,
  ) {
    this.loop = new CommandLoop(eventLog, actorStreams, readModels.actors);
  }

  async onApplicationBootstrap(): Promise<void> {
    await this.loop.execute(ADMIN.id, systemOrigin('server'), ({ role }) =>
      role ? [] : [{ type: 'actor-created', role: ADMIN.role }],
    );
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

  tokensOf(id: string): TokenInfo[] {
    return liveTokens(this.require(id), new Date().toISOString())
      .filter(({ use }) => use !== 'link')
      .map(infoOf);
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

  /** Returns the secret of a new browser session. */
  async redeemSignInLink(code: string, device: string, correlation: string): Promise<string> {
    await this.readModels.runner.reachHead();
    const actor = this.readModels.actorTables.ownerOf(sha256(code));
    if (actor === undefined) throw linkIsSpent();
    const { secret, token } = mintToken('session', device);
    await this.loop.execute(actor, { actor, causation: correlation, correlation }, (state) =>
      redeemLink(state, sha256(code), token),
    );
    return secret;
  }

  async recordRawRead(stream: string, after: number, origin: Origin): Promise<void> {
    await this.loop.execute(origin.actor, origin, () => [{ type: 'raw-stream-read', stream, after }]);
  }
}

function mintToken(use: Token['use'], label: string): { secret: string; token: Token } {
  const secret = newSecret();
  const now = Date.now();
  const lifetime = LIFETIMES_MS[use];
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

function infoOf({ id, label, createdAt }: Token): TokenInfo {
  return { id, label, createdAt };
}
