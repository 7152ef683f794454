import { LRUCache } from 'lru-cache';
import type { SearchHit, SearchKind } from '../../contracts/search.js';
import { StoppedStreams } from '../../event-sourcing/projections/checkpoint.js';
import { Sql } from '../../event-sourcing/projections/sql.js';
import type { Mask } from '../../withholding/domain/mask.js';

const MAX_ROWS_PER_READ = 200;
const MAX_CODE_UNITS_PER_READ = 1024 * 1024;

/** Names a row of a read model. A subject is one conversation, execution or task. */
export interface RowKey {
  subject: string;
  sequence: number;
}

export interface Row extends RowKey {
  rowid: number;
  at: string;
  json: string;
}

/** What is found as one: an entry, a log line or a result. */
export interface Passage extends Pick<SearchHit, 'sequence' | 'label' | 'at'> {
  /** Masked. */
  text: string;
  message?: string;
  branch?: string;
}

export interface Subject {
  title: string;
  /** Its creator or reporter, which never changes. */
  owner: string;
  /** Readers are no longer shown the passages before this sequence. */
  firstShown: number;
}

/** One table of the read models, which only grows, and how to read passages from its rows. */
export abstract class Source {
  abstract readonly kind: SearchKind;
  /** Selects the fields of `Row`. */
  protected abstract readonly rows: string;
  /** Selects the fields of `Subject`, by its id. */
  protected abstract readonly subjectById: string;

  constructor(protected readonly sql: Sql) {}

  abstract passagesOf(row: Row, mask: Mask): Passage[];

  abstract linkTo(id: string, passage: Passage): string;

  subject(id: string): Subject | undefined {
    return this.sql.get(`${this.subjectById} AND ${StoppedStreams.notErased('?')}`, id, `${this.kind}-${id}`);
  }

  rowsAfter(rowid: number): Row[] {
    const rows: Row[] = [];
    let size = 0;
    for (const row of this.sql.iterate<Row>(
      `SELECT * FROM (${this.rows}) WHERE rowid > ? ORDER BY rowid`,
      rowid,
    )) {
      size += row.json.length;
      if (rows.push(row) === MAX_ROWS_PER_READ || size > MAX_CODE_UNITS_PER_READ) break;
    }
    return rows;
  }

  /** A row's own sequence is that of its last passage. */
  rowHolding({ subject, sequence }: RowKey): Row | undefined {
    const select = `SELECT * FROM (${this.rows}) WHERE subject = ? AND sequence >= ? ORDER BY sequence LIMIT 1`;
    return this.sql.get(select, subject, sequence);
  }
}

/** The values in JSON, without its keys, punctuation and escapes. */
export function valuesOf(value: unknown): string[] {
  const values: string[] = [];
  // Not recursive, since the depth is an agent's or a reporter's choice.
  for (const waiting = [value]; waiting.length > 0;) {
    const next = waiting.pop();
    if (typeof next === 'string' || typeof next === 'number') values.push(String(next));
    else if (typeof next === 'object' && next !== null)
      for (const item of Object.values(next).reverse()) waiting.push(item);
  }
  return values;
}

export interface PassageKey extends RowKey {
  kind: SearchKind;
}

/** Reads passages as a mask leaves them. Neighbouring log lines share a row, which is read once. */
export function passageReader(
  sources: Record<SearchKind, Source>,
  mask: Mask,
): (key: PassageKey) => Passage | undefined {
  const latestRows = new LRUCache<string, Passage[]>({ max: 8 });
  const within = (passages: Passage[] = [], sequence: number): Passage | undefined =>
    passages[sequence - (passages[0]?.sequence ?? 0)];
  return (key) => {
    const known = within(latestRows.get(key.subject), key.sequence);
    if (known) return known;
    const row = sources[key.kind].rowHolding(key);
    const passages = row && sources[key.kind].passagesOf(row, mask);
    latestRows.set(key.subject, passages);
    return within(passages, key.sequence);
  };
}
