import type { Statement } from 'better-sqlite3';
import { Sql } from '../../event-sourcing/index.js';
import type { PackedEvent } from '../domain/reports/packed-events.js';
import { bodiesOf, eventJson } from './event-json.js';

/** A page closes with the row that takes it past this much stored text. */
const MAX_PAGE_CHARACTERS = 2 * 1024 * 1024;

/** A row for each decision, found by its last sequence, so that a read costs the same anywhere in a history. */
export class HistoryTable {
  static readonly SQL = `
    CREATE TABLE execution_history (execution TEXT NOT NULL, last_sequence INTEGER NOT NULL, events TEXT NOT NULL);
    CREATE UNIQUE INDEX execution_history_by_sequence ON execution_history (execution, last_sequence);`;

  private readonly insert: Statement<[string, number, string]>;
  private readonly select: Statement<[string, number], [number, string]>;

  constructor(database: Sql) {
    this.insert = database.prepare('REPLACE INTO execution_history VALUES (?, ?, ?)');
    this.select = database
      .prepare<[string, number], [number, string]>(
        'SELECT last_sequence, events FROM execution_history WHERE execution = ? AND last_sequence > ? ORDER BY last_sequence',
      )
      .raw();
  }

  write(id: string, lastSequence: number, events: PackedEvent[]): void {
    if (events.length > 0) this.insert.run(id, lastSequence, JSON.stringify(events));
  }

  /** The JSON of each event. Their sequences follow `after` without a gap. */
  read(id: string, after: number, limit: number): string[] {
    const page: string[] = [];
    let characters = 0;
    for (const [lastSequence, stored] of this.select.iterate(id, after)) {
      const bodies = bodiesOf(JSON.parse(stored) as PackedEvent[]);
      let sequence = lastSequence - bodies.length;
      for (const body of bodies) {
        sequence += 1;
        if (sequence > after && page.length < limit) page.push(eventJson(id, sequence, body));
      }
      characters += stored.length;
      if (page.length >= limit || characters > MAX_PAGE_CHARACTERS) break;
    }
    return page;
  }
}
