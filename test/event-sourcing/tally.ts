import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { SqliteEventLog, type EventLog, type StoredEvent } from '../../libs/event-log/index.js';
import type { Decider } from '../../libs/event-sourcing/index.js';

export type Added = { type: 'added'; amount: number; padding?: string };

/** The smallest stream kind that can show a lost, repeated or reordered event. */
export const tallies: Decider<number[], Added> = {
  category: 'tally',
  types: { added: true },
  initial: [],
  evolve: (amounts, { amount }) => [...amounts, amount],
};

export const metadata = { actor: 'tester', causation: 'cause', correlation: 'flow' };
export const noSnapshots = { latest: () => undefined };

export function add(...amounts: number[]): () => Added[] {
  return () => amounts.map((amount) => ({ type: 'added', amount }));
}

export async function eventsOf(log: EventLog, stream: string): Promise<StoredEvent[]> {
  const events = [];
  for await (const event of log.read(stream)) events.push(event);
  return events;
}

/** A fresh log in a fresh folder for each test. */
export function useLog(): { log: EventLog; folder: string } {
  const context = {} as { log: EventLog; folder: string };
  beforeEach(() => {
    context.folder = mkdtempSync(join(tmpdir(), 'decklog-'));
    context.log = new SqliteEventLog(join(context.folder, 'log.db'));
  });
  afterEach(async () => {
    await context.log.close();
    rmSync(context.folder, { recursive: true });
  });
  return context;
}
