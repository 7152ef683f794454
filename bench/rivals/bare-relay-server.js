import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { WebSocketServer } from 'ws';

// The floor for streaming: it stores what a host sends, syncs, and passes each piece on to one observer. It has no token, check, hash or state.
const database = new Sqlite(join(process.argv[2], 'floor.db'));
database.pragma('journal_mode = WAL');
database.pragma('synchronous = FULL');
database.exec('CREATE TABLE events (agent TEXT, text TEXT); CREATE INDEX by_agent ON events (agent)');
const insert = database.prepare('INSERT INTO events VALUES (?, ?)');
const commit = database.transaction((pieces) => pieces.forEach((piece) => insert.run(piece)));
/** A frame is about as long as Decklog's. */
const padding = ' '.repeat(600);
const observers = new Map();

const server = new WebSocketServer({ host: '127.0.0.1', port: 0 }, () =>
  process.send(`ws://127.0.0.1:${server.address().port}`),
);
server.on('connection', (socket, { url }) => {
  observers.set(url, socket);
  socket.on('message', (batch) => {
    const pieces = JSON.parse(batch);
    commit(pieces);
    for (const [agent, text] of pieces)
      observers
        .get(agent)
        .send(JSON.stringify({ data: { type: 'text-delta', content: [{ text }], padding } }));
    socket.send('');
  });
});
process.once('disconnect', () => process.exit());
