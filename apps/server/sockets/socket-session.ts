import { randomUUID } from 'node:crypto';
import type { WebSocket } from 'ws';
import type { AuthenticatedUpgrade, RequestRates } from '../../../libs/access/index.js';
import { errorDetail, Outlet, type Peer } from '../../../libs/api/index.js';
import { CLOSE_CODES, type ClientFrame, type Role } from '../../../libs/contracts/index.js';
import { Connections, SocketConnections, type Channel } from '../../../libs/conversations/index.js';
import { Logger, type Metadata } from '../../../libs/event-sourcing/index.js';
import { WithheldSecrets, type OutgoingMask } from '../../../libs/withholding/index.js';
import { addressOf, parseJson, requireFrame } from './frame-reader.js';
import { Subscriptions, type SubscriptionServices } from './subscriptions.js';

/** Past this many frames in hand the socket is not read, so a fast sender waits in its own buffers. */
const MAX_WAITING_FRAMES = 8;

export interface SessionServices extends SubscriptionServices {
  connections: SocketConnections;
  withheld: WithheldSecrets;
  mask: OutgoingMask;
  rates: RequestRates;
  log: Logger;
}

/** One socket on `/ws`. Its frames are handled one at a time, in the order sent. */
export class SocketSession implements Peer {
  readonly actor: string;
  readonly role: Role;
  readonly outlet: Outlet;
  /** Resolves once the socket has closed, and its connections are marked as dropped. */
  readonly ended: Promise<void>;
  private readonly connections: Connections;
  private readonly subscriptions: Subscriptions;
  private readonly rates: RequestRates;
  private readonly log: Logger;
  private correlation = randomUUID();
  private handled = Promise.resolve();
  private waiting = 0;

  constructor(
    private readonly socket: WebSocket,
    { identity, socket: connection }: AuthenticatedUpgrade,
    channel: Channel,
    services: SessionServices,
  ) {
    this.actor = identity.id;
    this.role = identity.role;
    this.rates = services.rates;
    this.log = services.log;
    this.outlet = new Outlet(socket, connection, services.mask);
    this.connections = new Connections(services.connections, this, channel);
    this.subscriptions = new Subscriptions(services, this);
    const withholding = services.withheld
      .versions()
      .subscribe((version) => void this.outlet.send({ event: 'withheld', data: { version } }));
    socket.once('close', () => withholding.unsubscribe());
    socket.on('message', (bytes: Buffer) => this.receive(bytes));
    this.ended = new Promise((resolve) => socket.once('close', resolve)).then(() => this.end());
  }

  metadata(causation: string = this.correlation): Metadata {
    return { actor: this.actor, causation, correlation: this.correlation };
  }

  fail(err: unknown): void {
    this.log.warn({ err, actor: this.actor }, 'A live feed failed, so its socket is closed');
    this.socket.close(CLOSE_CODES.fault, 'A feed failed. Reconnect and resume.');
  }

  private receive(bytes: Buffer): void {
    this.waiting += 1;
    if (this.waiting >= MAX_WAITING_FRAMES) this.socket.pause();
    this.handled = this.handled.then(async () => {
      if (this.socket.readyState === this.socket.OPEN) await this.answer(bytes);
      this.waiting -= 1;
      if (this.waiting < MAX_WAITING_FRAMES) this.socket.resume();
    });
  }

  private async answer(bytes: Buffer): Promise<void> {
    let value: unknown;
    this.correlation = randomUUID();
    try {
      value = parseJson(bytes);
      this.rates.count({ id: this.actor, role: this.role });
      await this.handle(requireFrame(value));
    } catch (error) {
      await this.outlet.send({
        event: 'error',
        data: { ...errorDetail(error, this.correlation, this.log), ...addressOf(value) },
      });
    }
  }

  private async handle({ event, data }: ClientFrame): Promise<void> {
    switch (event) {
      case 'attach':
        return this.connections.attach(data);
      case 'detach':
        return this.connections.detach(data.conversation);
      case 'request':
        return this.connections.request(data);
      case 'subscribe':
        return this.subscriptions.subscribe(data);
      case 'unsubscribe':
        this.subscriptions.unsubscribe(data);
        return;
      case 'ping':
        return this.outlet.send({ event: 'pong', data: {} });
    }
  }

  private async end(): Promise<void> {
    await this.handled;
    this.subscriptions.unsubscribeAll();
    await this.connections
      .detachAll()
      .catch((err: unknown) =>
        this.log.warn({ err, actor: this.actor }, 'A dropped connection could not be recorded'),
      );
  }
}
