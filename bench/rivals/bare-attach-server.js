import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { WebSocketServer } from 'ws';

// The floor for an attach: a handshake, a row in a shared and synced commit, and one frame. It has no token, check or page.
const database = new Sqlite(join(process.argv[2], 'floor.db'));
database.pragma('journal_mode = WAL');
database.pragma('synchronous = FULL');
const insert = database.exec('CREATE TABLE events (data BLOB)').prepare('INSERT INTO events VALUES (?)');
const commit = database.transaction((group) => group.forEach(({ frame }) => insert.run(frame)));

const waiting = [];
function commitWaiting() {
  const group = waiting.splice(0);
  commit(group);
  for (const { socket } of group) socket.send('{"event":"attached"}');
}

const server = new WebSocketServer({ host: '127.0.0.1', port: 0, backlog: 10_000 }, () =>
  process.send(`ws://127.0.0.1:${server.address().port}`),
);
server.on('connection', (socket) =>
  socket.on('message', (frame) => waiting.push({ socket, frame }) === 1 && setImmediate(commitWaiting)),
);
process.once('disconnect', () => process.exit());
