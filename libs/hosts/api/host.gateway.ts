import { WebSocketGateway, type OnGatewayConnection } from '@nestjs/websockets';
import type { WebSocket } from 'ws';
import {
  Authenticator,
  keepWatch,
  type AuthenticatedUpgrade,
  type GatewayRules,
} from '../../access/index.js';
import { HOST_LINK_PATH, MAX_LINK_FRAME_BYTES } from '../../contracts/link/server-calls.js';
import { BlobStore, Logger, Process, Projector } from '../../event-sourcing/index.js';
import { Agents } from '../agents.js';
import { Hosts } from '../hosts.js';
import { HostSession, type HostServices } from './host-session.js';

const LOG_CHECK_INTERVAL_MS = 2000;

@WebSocketGateway<GatewayRules>({
  path: `/${HOST_LINK_PATH}`,
  roles: ['host'],
  maxPayload: MAX_LINK_FRAME_BYTES,
})
export class HostGateway extends Process implements OnGatewayConnection<WebSocket> {
  private readonly services: HostServices;

  private readonly sockets = new Set<WebSocket>();

  constructor(
    hosts: Hosts,
    agents: Agents,
    blobs: BlobStore,
    private readonly authenticator: Authenticator,
    private readonly projector: Projector,
    log: Logger,
  ) {
    super(log);
    this.services = { hosts, agents, blobs, log, stopping: this.stopped };
  }

  handleConnection(socket: WebSocket, { identity, socket: connection }: AuthenticatedUpgrade): void {
    if (this.stopped.aborted) {
      socket.terminate();
      return;
    }
    this.sockets.add(socket);
    void new HostSession(socket, connection, identity.id, this.services).ended.then(() =>
      this.sockets.delete(socket),
    );
    keepWatch(socket, identity, this.authenticator);
  }

  /** A server that is cut off from the log would otherwise keep its hosts from one that is not. */
  shedHostsInOutages(): void {
    void this.repeat(
      LOG_CHECK_INTERVAL_MS,
      () => this.sockets.size > 0 && this.projector.reachHead().catch(() => this.closeLinks()),
    );
  }

  dismissHosts(): void {
    this.stop();
    this.closeLinks();
  }

  private closeLinks(): void {
    for (const socket of this.sockets) socket.terminate();
  }
}
