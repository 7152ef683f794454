import { setImmediate as nextTurn } from 'node:timers/promises';
import { EventStoreDBClient } from '@eventstore/db-client';
import { malformedUrl, type ServerUrl } from './server-url.js';

// The two places that reach a protected member of the pinned client. Tests fail if either stops working.

/** Makes a client that connects at its first call. */
export function createClient({ connectionString }: ServerUrl): EventStoreDBClient {
  let client: EventStoreDBClient;
  try {
    client = EventStoreDBClient.connectionString(connectionString);
  } catch (error) {
    // The position counts the settings that were added, so it would mislead.
    throw malformedUrl((error as Error).message.replace(/ at position \d+|\.$/g, ''));
  }
  // This selects the plain Append call. BatchAppend has no deadline, fails the pending appends of every
  // client in the process at once, and depends on a feature query whose failure is cached for good.
  client['supports'] = () => Promise.resolve(false);
  return client;
}

/** Lets calls under way finish. `dispose()` would leave the channel open and end reads as if complete. */
export async function retireClient(client: EventStoreDBClient): Promise<void> {
  const channel = await client['getChannel']().catch(() => undefined);
  // Calls that were waiting for this channel must start first: the client cannot survive a closed one.
  await nextTurn();
  channel?.close();
}
