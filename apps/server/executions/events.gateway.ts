import { WebSocketGateway, type OnGatewayConnection } from '@nestjs/websockets';
import type { WebSocket } from 'ws';
import { Authenticator } from '../access/authenticator.js';
import type { AuthenticatedUpgrade, GatewayRules } from '../sockets/authenticating-ws-adapter.js';
import { keepWatch } from '../sockets/keep-watch.js';
import { Channels } from './channels.js';

@WebSocketGateway<GatewayRules>({ path: '/events', gate: Channels })
export class EventsGateway implements OnGatewayConnection<WebSocket> {
  constructor(
    private readonly channels: Channels,
    private readonly authenticator: Authenticator,
  ) {}

  handleConnection(socket: WebSocket, upgrade: AuthenticatedUpgrade): void {
    this.channels.open(socket, upgrade);
    keepWatch(socket, upgrade.identity, this.authenticator);
  }
}
