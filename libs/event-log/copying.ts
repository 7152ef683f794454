import { createHash, randomUUID } from 'node:crypto';
import Sqlite from 'better-sqlite3';
import { canonicalJson } from '../contracts/digest.js';
import { DecklogError } from '../contracts/index.js';
import {
  appendSize,
  BEFORE_FIRST_EVENT,
  LogClosed,
  MAX_APPEND_BYTES,
  type EventLog,
  type Position,
  type StoredEvent,
} from './event-log.js';
import type { EventStoreLog } from './eventstore/event-store-log.js';
import { countEvents, storageFailure } from './sqlite/log-file.js';
import { SqliteEventLog } from './sqlite/sqlite-event-log.js';
import { storedEventOf } from './unreadable.js';

export interface Copied {
  events: number;
  /** How many of them an earlier, interrupted run had copied. */
  copiedEarlier: number;
}

/** An embedded log numbers its events from 1, so its positions count them, the erased ones included. */
export type OnProgress = (copied: number, total: number) => void;

/**
 * Copies every event with its id, envelope and position, and reads the copy back before it is marked as whole.
 * It keeps no state but the copy itself, so it can be cut off anywhere and run again. Nobody may append meanwhile.
 */
export async function copyToEventStore(
  source: SqliteEventLog,
  target: EventStoreLog,
  onProgress: OnProgress,
): Promise<Copied> {
  const end = await source.head();
  const sourceId = (await firstEventOf(source))?.id;
  if (sourceId === undefined)
    throw new DecklogError('refused', 'The embedded log is empty, so there is nothing to copy.');
  const reached = await target.head();
  if (target.copy ? target.copy.source !== sourceId : reached !== BEFORE_FIRST_EVENT)
    throw occupied(target, 'holds another Decklog log');
  if (!target.copy) await target.noteCopy({ source: sourceId, through: null });
  const isWhole = target.copy?.through !== null;
  if (reached > end || (isWhole && reached !== end))
    throw occupied(target, 'has a copy of this log, and one of the two has been used since');

  let added = 0;
  for await (const events of appendsOf(eventsBetween(source, reached, end))) {
    await target.appendCopies(events);
    added += events.length;
    onProgress(events.at(-1)?.position ?? end, end);
  }
  const { digest, events } = await digestThrough(source, end);
  const isSame = (await target.head()) === end && (await digestThrough(target, end)).digest === digest;
  if (!isSame) throw occupied(target, 'does not give back the events of this log');
  if (!isWhole) await target.noteCopy({ source: sourceId, through: end });
  return { events, copiedEarlier: events - added };
}

/** Neighbouring decisions of one stream share an append. None is split, so an interrupted copy ends with a whole one. */
async function* appendsOf(batches: AsyncIterable<StoredEvent[]>): AsyncGenerator<StoredEvent[]> {
  const append: StoredEvent[] = [];
  const decision: StoredEvent[] = [];
  let bytes = 0;
  for await (const batch of batches) {
    for (const event of batch) {
      decision.push(event);
      if (!event.metadata.last) continue;
      const size = appendSize(decision);
      if (append[0] && (append[0].stream !== event.stream || bytes + size > MAX_APPEND_BYTES)) {
        yield append.splice(0);
        bytes = 0;
      }
      append.push(...decision.splice(0));
      bytes += size;
    }
  }
  if (append.length > 0) yield append;
}

async function digestThrough(log: EventLog, end: Position): Promise<{ digest: string; events: number }> {
  const hash = createHash('sha256');
  let events = 0;
  for await (const batch of eventsBetween(log, BEFORE_FIRST_EVENT, end)) {
    for (const event of batch) hash.update(canonicalJson(event));
    events += batch.length;
  }
  return { digest: hash.digest('hex'), events };
}

function occupied({ address }: EventStoreLog, problem: string): DecklogError {
  return new DecklogError('conflict', `EventStoreDB at ${address} ${problem}.`, 'Name an empty database.');
}

/** Makes an embedded log of what the source holds now, while others may append to it. Gives the number of events. */
export async function copyToFile(source: EventLog, file: string): Promise<number> {
  const copy = new SqliteEventLog(file);
  const lengths = new Map<string, number>();
  let events = 0;
  try {
    for await (const batch of eventsBetween(source, BEFORE_FIRST_EVENT, await source.head())) {
      const whole = batch.flatMap((event) => withGapFilled(event, lengths));
      // Appends from one turn of the event loop keep their order, and share a commit.
      await Promise.all(whole.map((event) => copy.append(event.stream, event.revision - 1, [event])));
      events += whole.length;
    }
    return events;
  } finally {
    await copy.close();
  }
}

/** A revision that was deleted, or that another program wrote, becomes an unreadable event. Its stream stops there in the copy too. */
function withGapFilled(event: StoredEvent, lengths: Map<string, number>): StoredEvent[] {
  const first = lengths.get(event.stream) ?? 0;
  lengths.set(event.stream, event.revision + 1);
  const fillers = Array.from({ length: event.revision - first }, (_, index) =>
    storedEventOf({ ...event, id: randomUUID(), type: 'missing', revision: first + index }, '', undefined),
  );
  return [...fillers, event];
}

/** The same for an embedded log. It copies the rows as they are, from one snapshot. */
export function copyLogFile(source: string, file: string): number {
  try {
    read(source, (log) => log.prepare('VACUUM INTO ?').run(file));
    return read(file, countEvents);
  } catch (error) {
    throw storageFailure(`${source}, or its copy ${file},`, error);
  }
}

function read<Result>(file: string, query: (database: Sqlite.Database) => Result): Result {
  const database = new Sqlite(file, { readonly: true });
  try {
    return query(database);
  } finally {
    database.close();
  }
}

const STALL_CHECK_MS = 5000;

/** The events after one position, through another that `head` gave. Unlike `follow`, it fails if the log goes away. */
export async function* eventsBetween(
  log: EventLog,
  after: Position,
  through: Position,
): AsyncGenerator<StoredEvent[]> {
  if (after >= through) return;
  const outage = new AbortController();
  const watch = setInterval(() => {
    log.head().catch((error: unknown) => outage.abort(error));
  }, STALL_CHECK_MS);
  try {
    for await (const batch of log.follow(after, outage.signal)) {
      yield batch.filter(({ position }) => position <= through);
      if (batch.some(({ position }) => position >= through)) return;
    }
    outage.signal.throwIfAborted();
    throw new LogClosed();
  } finally {
    clearInterval(watch);
  }
}

/** Its id tells logs apart, wherever they are copied to. Finding it means passing all that other programs wrote before it. */
export async function firstEventOf(log: EventLog): Promise<StoredEvent | undefined> {
  for await (const [first] of eventsBetween(log, BEFORE_FIRST_EVENT, await log.head()))
    if (first) return first;
  return undefined;
}
