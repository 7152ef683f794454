import { DecklogError } from '../contracts/index.js';
import type { EventLog } from './event-log.js';
import { SqliteEventLog } from './sqlite/sqlite-event-log.js';

export interface EventLogLocation {
  eventStoreUrl?: string;
  /** The SQLite file, used when there is no URL. */
  file: string;
}

export async function openEventLog({ eventStoreUrl, file }: EventLogLocation): Promise<EventLog> {
  if (!eventStoreUrl) return new SqliteEventLog(file);
  // Loaded only now, so that a server on SQLite does not keep gRPC and protobuf in memory.
  const { EventStoreLog } = await import('./eventstore/event-store-log.js');
  const log = await EventStoreLog.connect(eventStoreUrl);
  if (log.copy?.through !== null) return log;
  await log.close();
  throw new DecklogError(
    'refused',
    `EventStoreDB at ${log.address} holds only a part of a log that was being copied to it.`,
    'Run the same "decklog migrate" or "decklog restore" again. It goes on where it stopped.',
  );
}
