import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';

type Direction = 'to-server' | 'to-client';

/** A relay on loopback that can lose what passes one way, as a network does before either end notices. */
export class LossyLink {
  lostBytes = 0;
  private losing: Direction | null = null;
  private readonly sockets = new Set<Socket>();
  private readonly relay = createServer((client) => {
    const server = connect(Number(this.target.port), this.target.hostname);
    this.forward(client, server, 'to-server');
    this.forward(server, client, 'to-client');
  });

  private constructor(private readonly target: URL) {}

  static async to(url: string): Promise<LossyLink> {
    const link = new LossyLink(new URL(url));
    await once(link.relay.listen(0, '127.0.0.1').unref(), 'listening');
    return link;
  }

  get url(): string {
    return `http://127.0.0.1:${(this.relay.address() as AddressInfo).port}`;
  }

  lose(direction: Direction): void {
    this.losing = direction;
  }

  /** Ends every connection. New ones lose nothing. */
  cut(): void {
    this.losing = null;
    for (const socket of this.sockets) socket.destroy();
  }

  private forward(from: Socket, to: Socket, direction: Direction): void {
    this.sockets.add(from);
    from.on('data', (bytes) =>
      this.losing === direction ? (this.lostBytes += bytes.length) : to.write(bytes),
    );
    from.on('error', () => undefined);
    from.on('close', () => {
      this.sockets.delete(from);
      to.destroy();
    });
  }
}
