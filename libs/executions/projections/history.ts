import { EXECUTION_PROTOCOL, type PackedEvent } from '../../contracts/index.js';
import { Sql } from '../../event-sourcing/index.js';
import { countOf } from '../domain/execution.js';

/** A page or a part closes with the row that takes it past this much stored text. */
const MAX_PAGE_CHARACTERS = 2 * 1024 * 1024;
const PART_CHARACTERS = 96 * 1024;

const ROWS_AFTER = `SELECT last_sequence AS last, events AS stored FROM execution_history
  WHERE execution = ? AND last_sequence > ? ORDER BY last_sequence`;

interface Row {
  last: number;
  stored: string;
}

/** A row for each decision, found by its last sequence, so that a read costs the same anywhere in a history. */
export class History {
  static readonly TABLES = `
    CREATE TABLE execution_history (execution TEXT NOT NULL, last_sequence INTEGER NOT NULL, events TEXT NOT NULL);
    CREATE UNIQUE INDEX execution_history_by_sequence ON execution_history (execution, last_sequence);`;

  constructor(private readonly sql: Sql) {}

  write(id: string, lastSequence: number, events: PackedEvent[]): void {
    if (events.length > 0)
      this.sql.run(
        'REPLACE INTO execution_history VALUES (?, ?, ?)',
        id,
        lastSequence,
        JSON.stringify(events),
      );
  }

  /** The JSON of each `HistoryPart`. Rows are joined unparsed, and no query stays open while the reader waits. */
  *parts(id: string, after: number, through: number): Generator<string> {
    while (after < through) {
      let [first, events] = [0, ''];
      for (const { last, stored } of this.sql.iterate<Row>(ROWS_AFTER, id, after)) {
        first ||= (JSON.parse(stored) as PackedEvent[]).reduce(
          (next, event) => next - countOf(event),
          last + 1,
        );
        events += `${events && ','}${stored.slice(1, -1)}`;
        after = last;
        if (events.length > PART_CHARACTERS) break;
      }
      if (!events) return;
      yield `{"first_sequence":${first},"events":[${events}]}`;
    }
  }

  /** The JSON of each event. Their sequences follow `after` without a gap. */
  read(id: string, after: number, limit: number): string[] {
    const page: string[] = [];
    let characters = 0;
    for (const { last, stored } of this.sql.iterate<Row>(ROWS_AFTER, id, after)) {
      const bodies = bodiesOf(JSON.parse(stored) as PackedEvent[]);
      let sequence = last - bodies.length;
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

// A replay is mostly lines. Putting their JSON together as text takes half as long as building and serialising objects.

// eslint-disable-next-line no-control-regex -- JSON escapes these.
const NEEDS_ESCAPING = /["\\\x00-\x1f\ud800-\udfff]/;

/** For each event that these stand for, its `type`, `timestamp` and `data`, as JSON without the braces. */
export function bodiesOf(events: PackedEvent[]): string[] {
  const bodies: string[] = [];
  for (const event of events) {
    if (event.type !== 'execution.log') {
      bodies.push(JSON.stringify(event).slice(1, -1));
      continue;
    }
    const heading = `"type":"execution.log","timestamp":${quoted(event.timestamp)},"data":{"stream":${quoted(event.stream)}`;
    for (const line of event.lines) bodies.push(`${heading},"message":${quoted(line)}}`);
  }
  return bodies;
}

/** An execution's id needs no escaping. */
export function eventJson(id: string, sequence: number, body: string): string {
  return `{"schema_version":"${EXECUTION_PROTOCOL}","event_id":"${id}#${sequence}","execution_id":"${id}","sequence":${sequence},${body}}`;
}

function quoted(text: string): string {
  return NEEDS_ESCAPING.test(text) ? JSON.stringify(text) : `"${text}"`;
}
