import { createPublicKey, generateKeyPairSync, sign, verify } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { canonicalJson } from '../contracts/digest.js';
import {
  CommandBus,
  Projection,
  Projector,
  Roster,
  streamName,
  systemMetadata,
} from '../event-sourcing/index.js';
import { DataFolder } from '../settings/index.js';
import {
  isUp,
  serverStreams,
  stopServer,
  type KnownServer,
  type ServerEvent,
  type ServerRef,
} from './server.js';

const PROBE_TIMEOUT_MS = 3000;

/** This process. It is a class so that NestJS can inject it. */
export abstract class ThisServer implements ServerRef {
  abstract id: string;
  abstract incarnation: string;
}

@Projection({ name: 'servers', version: 1 })
export class KnownServers extends Roster<KnownServer | null, ServerEvent> {
  readonly decider = serverStreams;
}

/** The servers that share the log, this one among them. */
@Injectable()
export class Servers {
  readonly changes: KnownServers['changes'];
  private readonly keys = generateKeyPairSync('ed25519');

  constructor(
    readonly self: ThisServer,
    private readonly roster: KnownServers,
    private readonly commands: CommandBus,
  ) {
    this.changes = roster.changes;
  }

  get known(): ReadonlyMap<string, KnownServer> {
    return this.roster.all;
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

  async record(
    id: string,
    decide: (server: KnownServer | null) => ServerEvent[],
    metadata = systemMetadata('server'),
  ): Promise<void> {
    await this.commands.execute(this.roster, id, metadata, decide);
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

/** A server cannot work without writing to its own stream. If that is stopped, it goes on as a new server. */
export function usableServerId(folder: DataFolder, { stopped }: Projector): string {
  const id = folder.serverId();
  return stopped.find(streamName(serverStreams, id)) ? folder.newServerId() : id;
}

/** Another server can have the same address, as every one has 127.0.0.1. */
export function answersAt(url: string, incarnation: string): Promise<boolean> {
  return fetch(new URL('peer', url), { signal: AbortSignal.timeout(PROBE_TIMEOUT_MS), redirect: 'error' })
    .then((response) => response.json() as Promise<{ incarnation?: unknown }>)
    .then((identity) => identity.incarnation === incarnation)
    .catch(() => false);
}
