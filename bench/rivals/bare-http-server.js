import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import Sqlite from 'better-sqlite3';

// The floor for a server: Node's HTTP in front of SQLite, with shared commits, and no token, check, hash or read model.
const database = new Sqlite(join(process.argv[2], 'floor.db'));
database.pragma('journal_mode = WAL');
database.pragma('synchronous = FULL');
database.exec('CREATE TABLE events (stream TEXT, data TEXT); CREATE INDEX by_stream ON events (stream)');
const insert = database.prepare('INSERT INTO events VALUES (?, ?)');
const commit = database.transaction((group) => {
  for (const { stream, data } of group) insert.run(stream, data);
});
const waiting = [];

function commitWaiting() {
  const group = waiting.splice(0);
  commit(group);
  for (const { response } of group) response.end();
}

const server = createServer(async (request, response) => {
  const { id: stream, events } = await json(request);
  const data = JSON.stringify(events.map((event) => event.data.message));
  if (waiting.push({ stream, data, response }) === 1) setImmediate(commitWaiting);
}).listen(0, '127.0.0.1', () => process.send(`http://127.0.0.1:${server.address().port}`));
process.once('disconnect', () => process.exit());
