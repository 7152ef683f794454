// Subscribes to a projection: prints the state of each execution, and then every change, until Ctrl-C.
//   DECKLOG_TOKEN=... node watch-executions.js
import { DecklogClient } from 'decklog/client';

const { DECKLOG_URL: url = 'http://127.0.0.1:4770', DECKLOG_TOKEN: token } = process.env;
const client = new DecklogClient({ url, token });

// The subscription outlasts a restart of the server, and goes on where it was.
client.subscribe('executions').subscribe(({ id, value }) => {
  if (value) console.log(id, value.state, JSON.stringify(value.title));
});

process.once('SIGINT', () => client.close());
