import { DecklogError } from '../contracts/index.js';
import type { EventLog } from './event-log.js';
import type { EventStoreLog } from './eventstore/event-store-log.js';
import { SqliteEventLog } from './sqlite/sqlite-event-log.js';

export interface EventLogLocation {
  eventStoreUrl?: string;
  /** The SQLite file, used when there is no URL. */
  file: string;
}

export async function openEventLog({ eventStoreUrl, file }: EventLogLocation): Promise<EventLog> {
  if (!eventStoreUrl) return new SqliteEventLog(file);
  const log = await connectEventStore(eventStoreUrl);
  if (log.copy?.through !== null) return log;
  await log.close();
  throw new DecklogError(
    'refused',
    `EventStoreDB at ${log.address} holds only a part of a log that was being copied to it.`,
    'Run the same "decklog migrate" or "decklog restore" again. It goes on where it stopped.',
  );
}

/** Its client is loaded only now, so that a server on SQLite does not keep gRPC and protobuf in memory. */
export async function connectEventStore(url: string): Promise<EventStoreLog> {
  const loaded = await import('./eventstore/event-store-log.js');
  return loaded.EventStoreLog.connect(url);
}
