// Replays a stream: prints each stored fact in order, and then the state that they add up to. For admins.
//   DECKLOG_TOKEN=... node replay-stream.js conversation-ID
import { DecklogClient } from 'decklog/client';

const { DECKLOG_URL: url = 'http://127.0.0.1:4770', DECKLOG_TOKEN: token } = process.env;
const client = new DecklogClient({ url, token });
const [stream = 'actor-admin'] = process.argv.slice(2);

for await (const { revision, type, metadata } of client.readStream(stream)) {
  console.log(revision, metadata.at, metadata.actor, type);
}

// A second argument, a revision or a time, gives the state as it was then.
const { state } = await client.audit.replay(stream);
console.log(JSON.stringify(state));
