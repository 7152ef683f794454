import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';

type Direction = 'to-server' | 'to-client';

/** A relay on loopback that fails as a network does: it loses what passes one way, cuts, or stays down. */
export class LossyLink {
  lostBytes = 0;
  /** How many connections have used up their budget. */
  spent = 0;
  private isDown = false;
  /** Each socket that is read, and the way that its bytes go. */
  private readonly sockets = new Map<Socket, Direction>();
  private readonly losing = new WeakSet<Socket>();
  private readonly relay = createServer((client) => {
    if (this.isDown) return void client.destroy();
    const server = connect(Number(this.target.port), this.target.hostname);
    this.forward(client, server, 'to-server', Infinity);
    this.forward(server, client, 'to-client', this.nextBudget());
  });

  private constructor(
    private readonly target: URL,
    private readonly nextBudget: () => number,
  ) {}

  /** Each connection is cut, mid-frame if need be, after `nextBudget()` bytes from the server. */
  static async to(url: string, nextBudget = () => Infinity): Promise<LossyLink> {
    const link = new LossyLink(new URL(url), nextBudget);
    await once(link.relay.listen(0, '127.0.0.1').unref(), 'listening');
    return link;
  }

  get url(): string {
    return `http://127.0.0.1:${(this.relay.address() as AddressInfo).port}`;
  }

  /** On the connections that are open now. Neither end is told. */
  lose(direction: Direction): void {
    for (const [socket, way] of this.sockets) if (way === direction) this.losing.add(socket);
  }

  /** Ends every connection. New ones lose nothing. */
  cut(): void {
    for (const socket of this.sockets.keys()) socket.destroy();
  }

  /** Cuts, and takes no connection until `mend`. */
  sever(): void {
    this.isDown = true;
    this.cut();
  }

  mend(): void {
    this.isDown = false;
  }

  private forward(from: Socket, to: Socket, direction: Direction, budget: number): void {
    this.sockets.set(from, direction);
    from.on('data', (bytes) => {
      if (this.losing.has(from)) return void (this.lostBytes += bytes.length);
      to.write(bytes.subarray(0, budget));
      budget -= bytes.length;
      if (budget > 0) return;
      this.spent += 1;
      from.destroy();
    });
    from.on('error', () => undefined);
    from.on('close', () => {
      this.sockets.delete(from);
      to.destroySoon();
    });
  }
}
