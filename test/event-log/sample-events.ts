import { randomUUID } from 'node:crypto';
import {
  EMPTY_CHAIN,
  seal,
  type EventLog,
  type NewEvent,
  type Position,
  type StoredEvent,
} from '../../libs/event-log/index.js';

export const PROVENANCE = {
  at: '2026-01-01T00:00:00.000Z',
  actor: 'owner',
  causation: 'request',
  correlation: 'flow',
};

export const uniqueStream = (): string => `blob-${randomUUID()}`;

/** The log does not check the chain, so these may be appended at any revision of any stream. */
export function eventsWith(...payloads: object[]): NewEvent[] {
  const events = payloads.map((data) => ({ type: 'noted', schemaVersion: 1, data }));
  return seal('sample', EMPTY_CHAIN, events, PROVENANCE).events;
}

export const range = (count: number): number[] => [...Array(count).keys()];
export const numbered = (count: number): NewEvent[] => eventsWith(...range(count).map((n) => ({ n })));
export const idsOf = (events: { id: string }[]): string[] => events.map(({ id }) => id);

export async function collect<Item>(items: AsyncIterable<Item>): Promise<Item[]> {
  const all: Item[] = [];
  for await (const item of items) all.push(item);
  return all;
}

/** The batches of a follower, up to the one that satisfies `isLast`. */
export async function followUntil(log: EventLog, after: Position, isLast: (event: StoredEvent) => boolean) {
  const batches: StoredEvent[][] = [];
  for await (const batch of log.follow(after, new AbortController().signal)) {
    batches.push(batch);
    if (batch.some(isLast)) break;
  }
  return batches;
}

export async function followThrough(log: EventLog, after: Position, through: Position) {
  return (await followUntil(log, after, ({ position }) => position >= through)).flat();
}
