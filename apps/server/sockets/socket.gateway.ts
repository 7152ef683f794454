import type { OnApplicationShutdown } from '@nestjs/common';
import { WebSocketGateway, type OnGatewayConnection } from '@nestjs/websockets';
import { filter, merge } from 'rxjs';
import type { WebSocket } from 'ws';
import {
  Authenticator,
  keepWatch,
  OpenSockets,
  RequestRates,
  type AuthenticatedUpgrade,
  type GatewayRules,
} from '../../../libs/access/index.js';
import { GRANTEES } from '../../../libs/contracts/index.js';
import {
  channelRef,
  ConversationList,
  Conversations,
  SocketConnections,
  type Channel,
} from '../../../libs/conversations/index.js';
import { CursorHorizon, Logger, Projector } from '../../../libs/event-sourcing/index.js';
import { ExecutionRoutes } from '../../../libs/executions/index.js';
import { HostRoutes } from '../../../libs/hosts/index.js';
import { InboxRoutes } from '../../../libs/inbox/index.js';
import { ThisServer } from '../../../libs/servers/index.js';
import { TaskList, TaskRoutes } from '../../../libs/tasks/index.js';
import { OutgoingMask, WithheldSecrets } from '../../../libs/withholding/index.js';
import { SocketSession, type SessionServices } from './socket-session.js';

@WebSocketGateway<GatewayRules>({ path: '/ws', roles: GRANTEES })
export class SocketGateway implements OnGatewayConnection<WebSocket>, OnApplicationShutdown {
  private readonly services: SessionServices;
  private readonly sessions = new Set<SocketSession>();
  private socketsOpened = 0;

  constructor(
    connections: SocketConnections,
    conversations: ConversationList,
    executions: ExecutionRoutes,
    tasks: TaskRoutes,
    inbox: InboxRoutes,
    hosts: HostRoutes,
    projector: Projector,
    horizon: CursorHorizon,
    withheld: WithheldSecrets,
    private readonly sockets: OpenSockets,
    mask: OutgoingMask,
    rates: RequestRates,
    private readonly authenticator: Authenticator,
    private readonly server: ThisServer,
    log: Logger,
  ) {
    const turns = projector.get(Conversations).changes.pipe(filter(({ isMinor }) => !isMinor));
    const sources: SessionServices['sources'] = {
      catalogue: ({ id }) => conversations.source('catalogue', id),
      drafts: ({ id }) => conversations.source('drafts', id),
      executions: (viewer) => executions.source(viewer),
      tasks: ({ role }) => tasks.source(role),
      attention: ({ id }) => inbox.source(id),
      hosts: (viewer) => hosts.source(viewer, merge(turns, projector.get(TaskList).changes)),
    };
    this.services = { connections, sources, projector, horizon, withheld, mask, rates, log };
  }

  handleConnection(socket: WebSocket, upgrade: AuthenticatedUpgrade): void {
    const { identity } = upgrade;
    this.socketsOpened += 1;
    const channel: Channel = {
      ref: channelRef(this.server.id, this.server.incarnation, this.socketsOpened),
      transport: identity.via === 'cookie' ? 'local-browser' : 'local-terminal',
    };
    const session = new SocketSession(socket, upgrade, channel, this.services);
    this.sockets.onWs = this.sessions.add(session).size;
    void session.ended.then(() => {
      this.sessions.delete(session);
      this.sockets.onWs = this.sessions.size;
    });
    keepWatch(socket, identity, this.authenticator);
  }

  /** The sockets are closed by now. The log must stay open until each has recorded that. */
  async onApplicationShutdown(): Promise<void> {
    await Promise.all([...this.sessions].map(({ ended }) => ended));
  }
}
