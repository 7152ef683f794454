import type { Statement } from 'better-sqlite3';
import { EXECUTION_PROTOCOL, type ExecutionEvent, type TimedEvent } from '../../contracts/index.js';
import type { ReadModelDatabase } from '../../event-sourcing/index.js';
import { unpack, type PackedEvent } from '../reports/packed-events.js';

/** A page closes with the row that takes it past this much stored text. */
const MAX_PAGE_CHARACTERS = 2 * 1024 * 1024;

/** A row for each decision, found by its last sequence, so that a read costs the same anywhere in a history. */
export class HistoryTable {
  static readonly SQL = `
    CREATE TABLE execution_history (execution TEXT NOT NULL, last_sequence INTEGER NOT NULL, events TEXT NOT NULL);
    CREATE UNIQUE INDEX execution_history_by_sequence ON execution_history (execution, last_sequence);`;

  private readonly insert: Statement<[string, number, string]>;
  private readonly select: Statement<[string, number], { last_sequence: number; events: string }>;

  constructor(database: ReadModelDatabase) {
    this.insert = database.prepare('REPLACE INTO execution_history VALUES (?, ?, ?)');
    this.select = database.prepare(
      'SELECT last_sequence, events FROM execution_history WHERE execution = ? AND last_sequence > ? ORDER BY last_sequence',
    );
  }

  write(id: string, lastSequence: number, events: PackedEvent[]): void {
    if (events.length > 0) this.insert.run(id, lastSequence, JSON.stringify(events));
  }

  read(id: string, after: number, limit: number): ExecutionEvent[] {
    const page: ExecutionEvent[] = [];
    let characters = 0;
    for (const row of this.select.iterate(id, after)) {
      const events = unpack(JSON.parse(row.events) as PackedEvent[]);
      for (const [index, event] of events.entries()) {
        const sequence = row.last_sequence - events.length + index + 1;
        if (sequence <= after || page.length >= limit) continue;
        const { type, timestamp, data } = event as TimedEvent & { data?: object };
        // Spelling the fields out is several times quicker than a spread.
        page.push({
          schema_version: EXECUTION_PROTOCOL,
          event_id: `${id}#${sequence}`,
          execution_id: id,
          sequence,
          type,
          timestamp,
          data,
        } as ExecutionEvent);
      }
      characters += row.events.length;
      if (page.length >= limit || characters > MAX_PAGE_CHARACTERS) break;
    }
    return page;
  }
}
