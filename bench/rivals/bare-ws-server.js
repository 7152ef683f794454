import { setImmediate as nextTurn } from 'node:timers/promises';
import { WebSocketServer } from 'ws';

// The floor: on a client's word it sends one frame to every client, so many times, with no log or check.
const server = new WebSocketServer({ host: '127.0.0.1', port: 0 }, () =>
  process.send(`ws://127.0.0.1:${server.address().port}`),
);
server.on('connection', (socket) =>
  socket.on('message', async (order) => {
    const { frame, times } = JSON.parse(order);
    const bytes = Buffer.from(frame);
    for (let sent = 0; sent < times; sent += 1) {
      for (const client of server.clients) client.send(bytes, { binary: false });
      await nextTurn();
    }
  }),
);
process.once('disconnect', () => process.exit());
