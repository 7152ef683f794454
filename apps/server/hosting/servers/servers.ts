import { createPublicKey, generateKeyPairSync, sign, verify } from 'node:crypto';
import { Inject, Injectable } from '@nestjs/common';
import { canonicalJson } from '../../../../libs/contracts/digest.js';
import type { EventLog } from '../../../../libs/event-log/index.js';
import { CommandLoop } from '../../../../libs/event-sourcing/index.js';
import {
  isUp,
  serverStreams,
  stopServer,
  type KnownServer,
  type ServerEvent,
  type ServerRef,
} from '../../../../libs/fleet/index.js';
import { systemMetadata } from '../../access/system-metadata.js';
import { EVENT_LOG, SERVER } from '../../startup/resources.js';
import { ReadModels } from '../../storage/read-models.js';

/** The servers that share the log, this one among them. */
@Injectable()
export class Servers {
  private readonly loop: CommandLoop<KnownServer | null, ServerEvent>;
  private readonly keys = generateKeyPairSync('ed25519');

  constructor(
    @Inject(SERVER) readonly self: ServerRef,
    @Inject(EVENT_LOG) eventLog: EventLog,
    private readonly readModels: ReadModels,
  ) {
    this.loop = new CommandLoop(eventLog, serverStreams, readModels.servers.projection);
  }

  get known(): ReadonlyMap<string, KnownServer> {
    return this.readModels.servers.members;
  }

  readonly isUp = ({ id, incarnation }: ServerRef): boolean => isUp(this.known.get(id), incarnation);

  announceStart(): Promise<void> {
    const { id, incarnation } = this.self;
    const publicKey = this.keys.publicKey.export({ format: 'jwk' }).x as string;
    return this.record(id, () => [{ type: 'server-started', incarnation, publicKey }]);
  }

  announceStop(): Promise<void> {
    return this.record(this.self.id, (server) => stopServer(server, this.self.incarnation));
  }

  /** Resolves once the read models have it. */
  async record(id: string, decide: (server: KnownServer | null) => ServerEvent[]): Promise<void> {
    const { position } = await this.loop.execute(id, systemMetadata('server'), decide);
    await this.readModels.runner.reach(position);
  }

  sign(message: unknown): string {
    return sign(null, Buffer.from(canonicalJson(message)), this.keys.privateKey).toString('base64url');
  }

  /** Whoever can write its key to the log is a server, so servers need no shared secret. */
  isSignedBy(id: string, message: unknown, signature: string): boolean {
    const server = this.known.get(id);
    if (!server || server.standing === 'gone') return false;
    const key = createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'Ed25519', x: server.publicKey } });
    return verify(null, Buffer.from(canonicalJson(message)), key, Buffer.from(signature, 'base64url'));
  }
}
