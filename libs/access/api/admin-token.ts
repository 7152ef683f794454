import { Injectable } from '@nestjs/common';
import { Mutex } from 'async-mutex';
import { sha256 } from '../../contracts/digest.js';
import { CommandBus, type Metadata } from '../../event-sourcing/index.js';
import { DataFolder, newSecret, Settings } from '../../settings/index.js';
import { ADMIN, type ActorState } from '../domain/actor.js';
import { Actors } from '../projections/actors.js';

/**
 * The token that the operator configured or, once that is replaced, its successor in the log. So every server learns
 * of a replacement, and configuring a new token still ends all the earlier ones.
 */
@Injectable()
export class AdminToken {
  private readonly folder: DataFolder | undefined;
  private readonly configuredHash: string;
  private secret: string;
  private successors: ActorState['successors'];
  private readonly inTurn = new Mutex();

  constructor(
    { adminToken, data }: Settings,
    private readonly actors: Actors,
    private readonly bus: CommandBus,
  ) {
    const folder = new DataFolder(data);
    this.folder = adminToken === undefined ? folder : undefined;
    this.secret = adminToken ?? folder.adminToken();
    this.configuredHash = sha256(this.secret);
    this.successors = actors.lastReadable(ADMIN.id)?.state.successors;
    actors.changes.subscribe(({ id, state }) => {
      if (id === ADMIN.id) this.successors = state.successors;
    });
  }

  get hash(): string {
    return latest(this.configuredHash, this.successors);
  }

  /** A link that this token makes is hashed with this, and so ends with it. Of a successor, all servers know only the hash. */
  get pepper(): string {
    return Object.values(this.successors ?? {}).includes(this.hash) ? this.hash : this.secret;
  }

  /** The file comes first, so that a crash in between leaves a token that the operator can read. */
  replace(metadata: Metadata): Promise<{ token: string; isSaved: boolean }> {
    return this.inTurn.runExclusive(async () => {
      const token = newSecret();
      this.folder?.saveAdminToken(token);
      const appending = this.bus.append(this.actors, ADMIN.id, metadata, ({ successors }) => [
        {
          type: 'admin-token-replaced' as const,
          from: latest(this.configuredHash, successors),
          to: sha256(token),
        },
      ]);
      await appending.catch((error: unknown) => {
        this.folder?.saveAdminToken(this.secret);
        throw error;
      });
      this.secret = token;
      return { token, isSaved: this.folder !== undefined };
    });
  }
}

function latest(hash: string, successors: ActorState['successors']): string {
  const next = successors?.[hash];
  return next === undefined ? hash : latest(next, successors);
}
