import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';

/** A TCP relay on loopback that cuts each connection, mid-frame if need be, after a given number of bytes from the server. */
export async function startCuttingProxy(
  target: string,
  nextBudget: () => number,
): Promise<{ url: string; cuts(): number; stop(): void }> {
  const sockets = new Set<Socket>();
  let cuts = 0;
  const proxy = createServer((client) => {
    const server = connect(Number(new URL(target).port), '127.0.0.1');
    let budget = nextBudget();
    for (const socket of [client, server]) {
      sockets.add(socket);
      socket
        .on('error', () => undefined)
        .on('close', () => [client, server].forEach((end) => end.destroySoon()));
    }
    client.pipe(server);
    server.on('data', (bytes) => {
      client.write(bytes.subarray(0, budget));
      budget -= bytes.length;
      if (budget > 0) return;
      cuts += 1;
      server.destroy();
    });
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`,
    cuts: () => cuts,
    stop() {
      proxy.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
