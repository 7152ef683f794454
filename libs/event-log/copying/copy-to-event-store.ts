import { createHash } from 'node:crypto';
import { canonicalJson } from '../../contracts/digest.js';
import { DecklogError } from '../../contracts/index.js';
import { appendSize } from '../append-size.js';
import {
  BEFORE_FIRST_EVENT,
  MAX_APPEND_BYTES,
  type EventLog,
  type Position,
  type StoredEvent,
} from '../event-log.js';
import type { EventStoreLog } from '../eventstore/event-store-log.js';
import type { SqliteEventLog } from '../sqlite/sqlite-event-log.js';
import { eventsBetween, firstEventOf } from './events-between.js';

export interface Copied {
  events: number;
  /** How many of them an earlier, interrupted run had copied. */
  copiedEarlier: number;
}

/** An embedded log numbers its events from 1 with no gaps, so its positions are counts too. */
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

  for await (const events of appendsOf(eventsBetween(source, reached, end))) {
    await target.appendCopies(events);
    onProgress(events.at(-1)?.position ?? end, end);
  }
  const isSame =
    (await target.head()) === end &&
    (await digestThrough(target, end)) === (await digestThrough(source, end));
  if (!isSame) throw occupied(target, 'does not give back the events of this log');
  if (!isWhole) await target.noteCopy({ source: sourceId, through: end });
  return { events: end, copiedEarlier: Math.max(reached, 0) };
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

async function digestThrough(log: EventLog, end: Position): Promise<string> {
  const hash = createHash('sha256');
  for await (const batch of eventsBetween(log, BEFORE_FIRST_EVENT, end))
    for (const event of batch) hash.update(canonicalJson(event));
  return hash.digest('hex');
}

function occupied({ address }: EventStoreLog, problem: string): DecklogError {
  return new DecklogError('conflict', `EventStoreDB at ${address} ${problem}.`, 'Name an empty database.');
}
