import { setImmediate as nextTurn } from 'node:timers/promises';
import { randomUUID } from 'node:crypto';
import type { OnApplicationShutdown } from '@nestjs/common';
import { WebSocketGateway, type OnGatewayConnection } from '@nestjs/websockets';
import { Mutex } from 'async-mutex';
import { combineLatest, distinctUntilChanged, filter, map, startWith, type Observable } from 'rxjs';
import type { WebSocket } from 'ws';
import {
  Authenticator,
  keepWatch,
  OpenSockets,
  RequestRates,
  requireInScope,
  type AuthenticatedUpgrade,
  type GatewayRules,
  type Reach,
} from '../../../libs/access/index.js';
import { errorDetail, Outlet, type Peer } from '../../../libs/api/index.js';
import {
  CLOSE_CODES,
  GRANTEES,
  type ClientFrame,
  type Role,
  type TokenScope,
} from '../../../libs/contracts/index.js';
import {
  channelRef,
  Connections,
  SocketConnections,
  type Channel,
} from '../../../libs/conversations/index.js';
import { Erasures, Logger, type Metadata } from '../../../libs/event-sourcing/index.js';
import { ThisServer } from '../../../libs/servers/index.js';
import { OutgoingMask, WithheldSecrets } from '../../../libs/withholding/index.js';
import { addressOf, parseJson, requireFrame } from './frame-reader.js';
import { Lists, Subscriptions } from './subscriptions.js';

const MAX_GATHERING_MS = 100;

@WebSocketGateway<GatewayRules>({ path: '/ws', roles: GRANTEES })
export class SocketGateway implements OnGatewayConnection<WebSocket>, OnApplicationShutdown {
  private readonly sessions = new Set<SocketSession>();
  private socketsOpened = 0;
  private gathering: Promise<void> | undefined;

  constructor(
    readonly connections: SocketConnections,
    readonly lists: Lists,
    private readonly withheld: WithheldSecrets,
    private readonly erasures: Erasures,
    readonly mask: OutgoingMask,
    readonly rates: RequestRates,
    readonly log: Logger,
    private readonly sockets: OpenSockets,
    private readonly authenticator: Authenticator,
    private readonly server: ThisServer,
  ) {}

  handleConnection(socket: WebSocket, upgrade: AuthenticatedUpgrade): void {
    const { identity } = upgrade;
    this.socketsOpened += 1;
    const channel: Channel = {
      ref: channelRef(this.server.id, this.server.incarnation, this.socketsOpened),
      transport: identity.via === 'cookie' ? 'local-browser' : 'local-terminal',
    };
    const session = new SocketSession(socket, upgrade, channel, this);
    this.sockets.onWs = this.sessions.add(session).size;
    void session.ended.then(() => {
      this.sessions.delete(session);
      this.sockets.onWs = this.sessions.size;
    });
    keepWatch(socket, identity, this.authenticator);
  }

  /**
   * Resolves once sockets have stopped arriving. Node accepts one in each turn of its event loop, and the log commits in
   * each, so a crowd that attached as it came in would take a commit each.
   */
  gathered(): Promise<void> {
    const gather = async (): Promise<void> => {
      const until = performance.now() + MAX_GATHERING_MS;
      for (let seen = 0; seen < this.socketsOpened && performance.now() < until;) {
        seen = this.socketsOpened;
        // The check of a token takes a turn too.
        await nextTurn().then(nextTurn);
      }
    };
    return (this.gathering ??= gather().finally(() => (this.gathering = undefined)));
  }

  /** It rises whenever text that a client may hold is withheld or erased. */
  versionsOfHidden(): Observable<number> {
    const { withheld, erasures } = this;
    const erased = erasures.changes.pipe(
      startWith(null),
      map(() => erasures.all.length),
    );
    return combineLatest([withheld.versions().pipe(startWith(0)), erased]).pipe(
      map(([one, other]) => one + other),
      filter((version) => version > 0),
      distinctUntilChanged(),
    );
  }

  /** The sockets are closed by now. The log must stay open until each has recorded that. */
  async onApplicationShutdown(): Promise<void> {
    await Promise.all([...this.sessions].map(({ ended }) => ended));
  }
}

/** Past this many frames in hand the socket is not read, so a fast sender waits in its own buffers. */
const MAX_WAITING_FRAMES = 8;

/** One socket on `/ws`. Its frames are handled one at a time, in the order sent. */
class SocketSession implements Peer {
  readonly actor: string;
  readonly role: Role;
  readonly outlet: Outlet;
  /** Resolves once the socket has closed, and its connections are marked as dropped. */
  readonly ended: Promise<void>;
  private readonly scope: TokenScope | undefined;
  private readonly connections: Connections;
  private readonly subscriptions: Subscriptions;
  private correlation = randomUUID();
  private readonly inOrder = new Mutex();
  private waiting = 0;

  constructor(
    private readonly socket: WebSocket,
    { identity, socket: connection }: AuthenticatedUpgrade,
    channel: Channel,
    private readonly gateway: SocketGateway,
  ) {
    this.actor = identity.id;
    this.role = identity.role;
    this.scope = identity.scope;
    this.outlet = new Outlet(socket, connection, gateway.mask);
    this.connections = new Connections(gateway.connections, this, channel);
    this.subscriptions = new Subscriptions(gateway.lists, this);
    const withholding = gateway
      .versionsOfHidden()
      .subscribe((version) => void this.outlet.send({ event: 'withheld', data: { version } }));
    socket.once('close', () => withholding.unsubscribe());
    socket.on('message', (bytes: Buffer) => this.receive(bytes));
    this.ended = new Promise((resolve) => socket.once('close', resolve)).then(() => this.end());
  }

  metadata(causation: string = this.correlation): Metadata {
    return { actor: this.actor, causation, correlation: this.correlation };
  }

  fail(err: unknown): void {
    this.gateway.log.warn({ err, actor: this.actor }, 'A live feed failed, so its socket is closed');
    this.socket.close(CLOSE_CODES.fault, 'A feed failed. Reconnect and resume.');
  }

  private receive(bytes: Buffer): void {
    this.waiting += 1;
    if (this.waiting >= MAX_WAITING_FRAMES) this.socket.pause();
    void this.inOrder.runExclusive(async () => {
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
      this.gateway.rates.count({ id: this.actor, role: this.role });
      const frame = requireFrame(value);
      requireInScope(this.scope, reachOf(frame));
      await this.handle(frame);
    } catch (error) {
      await this.outlet.send({
        event: 'error',
        data: { ...errorDetail(error, this.correlation, this.gateway.log), ...addressOf(value) },
      });
    }
  }

  private async handle({ event, data }: ClientFrame): Promise<void> {
    switch (event) {
      case 'attach':
        await this.gateway.gathered();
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
    await this.inOrder.waitForUnlock();
    this.subscriptions.unsubscribeAll();
    await this.connections
      .detachAll()
      .catch((err: unknown) =>
        this.gateway.log.warn({ err, actor: this.actor }, 'A dropped connection could not be recorded'),
      );
  }
}

function reachOf({ event, data }: ClientFrame): Reach {
  if (event === 'request') return `request ${data.command.operation}`;
  return event === 'subscribe' ? `subscribe ${data.projection}` : event;
}
