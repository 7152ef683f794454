import { renameSync, writeFileSync } from 'node:fs';
import { DecklogError } from '../../contracts/index.js';
import {
  firstEventOf,
  openEventLog,
  passOverUnreadable,
  type EventLog,
  type StoredEvent,
} from '../../event-log/index.js';
import { readSaved, type DataFolder } from '../../settings/index.js';

interface LogNote {
  store: 'embedded' | 'eventstore';
  firstEvent: string | null;
  /** Where to look for that event. */
  firstStream?: string;
}

/** Opens the log that the folder was last used with. Any other would look as if all history had gone. */
export async function openLogOf(folder: DataFolder, eventStoreUrl: string | undefined): Promise<EventLog> {
  requireSameStore(folder, eventStoreUrl);
  const log = await openEventLog({ eventStoreUrl, file: folder.log });
  const noted = readNote(folder);
  if (!noted) return log;
  const found = (await findFirstEvent(log, noted))?.id ?? null;
  if (found === noted.firstEvent) return log;
  await log.close();
  const place = eventStoreUrl ? 'the EventStoreDB at DECKLOG_EVENTSTORE_URL' : folder.log;
  throw mismatch(
    folder,
    `another log: ${place} ${found === null ? 'is empty' : 'has a different history'}`,
    eventStoreUrl ? 'Check that URL, or restore a backup.' : 'Put the log back, or restore a backup.',
  );
}

export function requireSameStore(folder: DataFolder, eventStoreUrl: string | undefined): void {
  const store = readNote(folder)?.store;
  if (store === 'embedded' && eventStoreUrl)
    throw mismatch(
      folder,
      'its embedded log, but DECKLOG_EVENTSTORE_URL is set',
      'Unset it, or move the log with "decklog migrate".',
    );
  if (store === 'eventstore' && !eventStoreUrl)
    throw mismatch(folder, 'EventStoreDB, but DECKLOG_EVENTSTORE_URL is not set', 'Set it again.');
}

export async function noteLog(
  folder: DataFolder,
  log: EventLog,
  eventStoreUrl: string | undefined,
): Promise<void> {
  const first = await findFirstEvent(log, readNote(folder));
  const note: LogNote = {
    store: eventStoreUrl ? 'eventstore' : 'embedded',
    firstEvent: first?.id ?? null,
    firstStream: first?.stream,
  };
  writeFileSync(`${folder.logNote}.new`, `${JSON.stringify(note)}\n`, { flush: true });
  renameSync(`${folder.logNote}.new`, folder.logNote);
}

/** A start on a shared database must not search it from its beginning. */
async function findFirstEvent(log: EventLog, noted: LogNote | undefined): Promise<StoredEvent | undefined> {
  const whereNoted = async (): Promise<StoredEvent | undefined> => {
    for await (const event of log.read(noted?.firstStream ?? '', { limit: 1 }))
      if (event.id === noted?.firstEvent) return event;
    return undefined;
  };
  return (await whereNoted().catch(passOverUnreadable)) ?? firstEventOf(log);
}

function readNote({ logNote }: DataFolder): LogNote | undefined {
  try {
    const text = readSaved(logNote);
    return text === undefined ? undefined : (JSON.parse(text) as LogNote);
  } catch (cause) {
    const remedy = 'Check that DECKLOG_EVENTSTORE_URL is as it was, and delete the file.';
    throw new DecklogError('invalid_input', `${logNote} cannot be read: ${(cause as Error).message}`, remedy);
  }
}

function mismatch({ path, logNote }: DataFolder, usedWith: string, remedy: string): DecklogError {
  return new DecklogError(
    'conflict',
    `The data folder ${path} was used with ${usedWith}.`,
    `${remedy} To leave that history behind on purpose, delete ${logNote}.`,
  );
}
