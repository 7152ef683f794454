import { Inject, type OnApplicationShutdown } from '@nestjs/common';
import { WebSocketGateway, type OnGatewayConnection } from '@nestjs/websockets';
import type { Logger } from 'pino';
import type { WebSocket } from 'ws';
import { channelRef, type Channel } from '../../../libs/conversations/index.js';
import { BlobStore } from '../../../libs/event-sourcing/index.js';
import type { ServerRef } from '../../../libs/fleet/index.js';
import { Authenticator } from '../access/authenticator.js';
import { ClientRequests } from '../conversations/client-requests.js';
import { ConversationCommands } from '../conversations/conversation-commands.js';
import { GRANTEES } from '../http/route.js';
import { RequestRates } from '../limits/request-rates.js';
import { LOGGER, SERVER } from '../startup/resources.js';
import { ReadModels } from '../storage/read-models.js';
import { OutgoingMask } from '../withholding/outgoing-mask.js';
import type { AuthenticatedUpgrade, GatewayRules } from './authenticating-ws-adapter.js';
import { keepWatch } from './keep-watch.js';
import { ProjectionSources } from './projection-sources.js';
import { SocketSession, type SessionServices } from './socket-session.js';

@WebSocketGateway<GatewayRules>({ path: '/ws', roles: GRANTEES })
export class SocketGateway implements OnGatewayConnection<WebSocket>, OnApplicationShutdown {
  private readonly services: SessionServices;
  private readonly sessions = new Set<SocketSession>();
  private socketsOpened = 0;

  constructor(
    commands: ConversationCommands,
    requests: ClientRequests,
    readModels: ReadModels,
    blobs: BlobStore,
    sources: ProjectionSources,
    mask: OutgoingMask,
    rates: RequestRates,
    private readonly authenticator: Authenticator,
    @Inject(SERVER) private readonly server: ServerRef,
    @Inject(LOGGER) log: Logger,
  ) {
    this.services = { commands, requests, readModels, blobs, sources, mask, rates, log };
  }

  get openSockets(): number {
    return this.sessions.size;
  }

  handleConnection(socket: WebSocket, upgrade: AuthenticatedUpgrade): void {
    const { identity } = upgrade;
    this.socketsOpened += 1;
    const channel: Channel = {
      ref: channelRef(this.server.id, this.server.incarnation, this.socketsOpened),
      transport: identity.via === 'cookie' ? 'local-browser' : 'local-terminal',
    };
    const session = new SocketSession(socket, upgrade, channel, this.services);
    this.sessions.add(session);
    void session.ended.then(() => this.sessions.delete(session));
    keepWatch(socket, identity, this.authenticator);
  }

  /** The sockets are closed by now. The log must stay open until each has recorded that. */
  async onApplicationShutdown(): Promise<void> {
    await Promise.all([...this.sessions].map(({ ended }) => ended));
  }
}
