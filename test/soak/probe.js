// Loaded into the server under test, to take away what would go by itself in time: garbage, and idle HTTP connections.
import { subscribe } from 'node:diagnostics_channel';
import { isMainThread } from 'node:worker_threads';

if (isMainThread) {
  let httpServer;
  subscribe('http.server.request.start', ({ server }) => (httpServer = server));
  const sockets = new Set();
  subscribe('net.server.socket', ({ socket }) =>
    sockets.add(socket.once('close', () => sockets.delete(socket))),
  );
  process.on('SIGUSR2', () => {
    httpServer?.closeIdleConnections();
    // Node's `fetch` connects again after a call was aborted. Having sent nothing, that does not count as idle.
    for (const socket of sockets) if (socket.bytesRead === 0) socket.destroy();
    globalThis.gc();
    const { heapUsed, external } = process.memoryUsage();
    console.log(`Live bytes: ${heapUsed + external}`);
  });
  // Only a sabotaged run sends this signal.
  const hoard = [];
  process.on('SIGURG', () => hoard.push(new Array(4_000_000).fill(0.5)));
}
