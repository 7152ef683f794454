import type { Statement } from 'better-sqlite3';
import type { SearchHit, SearchKind } from '../../../contracts/search.js';
import type { ReadModelDatabase } from '../../../event-sourcing/projections/sql.js';
import type { Mask } from '../../../withholding/domain/mask.js';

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
  private readonly selectAfter: Statement<[number], Row>;
  private readonly selectHolding: Statement<[RowKey], Row>;

  /** `rows` selects the fields of `Row`. */
  constructor(
    readonly kind: SearchKind,
    database: ReadModelDatabase,
    rows: string,
  ) {
    this.selectAfter = database.prepare(`SELECT * FROM (${rows}) WHERE rowid > ? ORDER BY rowid`);
    this.selectHolding = database.prepare(
      `SELECT * FROM (${rows}) WHERE subject = :subject AND sequence >= :sequence ORDER BY sequence LIMIT 1`,
    );
  }

  abstract passagesOf(row: Row, mask: Mask): Passage[];
  abstract subject(id: string): Subject | undefined;
  abstract linkTo(id: string, passage: Passage): string;

  rowsAfter(rowid: number): Row[] {
    const rows: Row[] = [];
    let size = 0;
    for (const row of this.selectAfter.iterate(rowid)) {
      size += row.json.length;
      if (rows.push(row) === MAX_ROWS_PER_READ || size > MAX_CODE_UNITS_PER_READ) break;
    }
    return rows;
  }

  /** A row's own sequence is that of its last passage. */
  rowHolding({ subject, sequence }: RowKey): Row | undefined {
    return this.selectHolding.get({ subject, sequence });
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
