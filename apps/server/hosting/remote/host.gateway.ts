import { setTimeout as delay } from 'node:timers/promises';
import { Inject } from '@nestjs/common';
import { WebSocketGateway, type OnGatewayConnection } from '@nestjs/websockets';
import type { Logger } from 'pino';
import type { WebSocket } from 'ws';
import { HOST_LINK_PATH, MAX_LINK_FRAME_BYTES } from '../../../../libs/contracts/link/server-calls.js';
import { BlobStore } from '../../../../libs/event-sourcing/index.js';
import { Authenticator } from '../../access/authenticator.js';
import type { AuthenticatedUpgrade, GatewayRules } from '../../sockets/authenticating-ws-adapter.js';
import { keepWatch } from '../../sockets/keep-watch.js';
import { LOGGER } from '../../startup/resources.js';
import { ReadModels } from '../../storage/read-models.js';
import { Hosts } from '../hosts.js';
import { LiveRuns } from '../live-runs.js';
import { ObservationIntake } from '../observation-intake.js';
import { Reactor } from '../reactor.js';
import { HostSession, type HostServices } from './host-session.js';

const LOG_CHECK_INTERVAL_MS = 2000;

@WebSocketGateway<GatewayRules>({
  path: `/${HOST_LINK_PATH}`,
  roles: ['host'],
  maxPayload: MAX_LINK_FRAME_BYTES,
})
export class HostGateway implements OnGatewayConnection<WebSocket> {
  private readonly services: HostServices;
  private readonly stopping = new AbortController();
  private readonly sockets = new Set<WebSocket>();

  constructor(
    hosts: Hosts,
    runs: LiveRuns,
    reactor: Reactor,
    intake: ObservationIntake,
    blobs: BlobStore,
    private readonly authenticator: Authenticator,
    private readonly readModels: ReadModels,
    @Inject(LOGGER) log: Logger,
  ) {
    this.services = { hosts, runs, reactor, intake, blobs, log, stopping: this.stopping.signal };
  }

  handleConnection(socket: WebSocket, { identity, socket: connection }: AuthenticatedUpgrade): void {
    if (this.stopping.signal.aborted) {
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
  async shedHostsInOutages(): Promise<void> {
    while (!this.stopping.signal.aborted) {
      if (this.sockets.size > 0) await this.readModels.runner.reachHead().catch(() => this.closeLinks());
      await delay(LOG_CHECK_INTERVAL_MS, undefined, { ref: false });
    }
  }

  dismissHosts(): void {
    this.stopping.abort();
    this.closeLinks();
  }

  private closeLinks(): void {
    for (const socket of this.sockets) socket.terminate();
  }
}
