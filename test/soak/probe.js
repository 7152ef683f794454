// Loaded into the server under test, to take away what would go by itself in time: garbage, and idle HTTP connections.
import { subscribe } from 'node:diagnostics_channel';
import { getHeapCodeStatistics } from 'node:v8';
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
    // Code is compiled for as long as the server warms up, and would hide a leak of its own size.
    const code = getHeapCodeStatistics();
    const compiled = code.code_and_metadata_size + code.bytecode_and_metadata_size;
    console.log(`Live bytes: ${heapUsed + external - compiled}`);
  });
  // Only a sabotaged run sends this signal. It is what 6,000 tasks would leave, at 1 KB each.
  const hoard = [];
  process.on('SIGURG', () => hoard.push(new Array(750_000).fill(0.5)));
}
