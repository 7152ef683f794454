import Database from 'better-sqlite3';

const CACHE_KIB = 128 * 1024;

/** Where a row stands, and so where its children do. */
export interface Standing {
  branch: number;
  turn: number;
  /** That of the nearest message at or above the row. */
  place: number;
  /** The id of the nearest row that is in the native copy, at or above this one. */
  copied: string | null;
}

interface IndexedRow extends Standing {
  id: string;
  /** Tells a row that was written twice from another that has its id. */
  fingerprint: number;
}

/** Any row can be the parent of a later one. Millions of ids would not fit the heap, so they go in a temporary file. */
export class RowIndex {
  private readonly database = new Database('');
  private readonly replaceRow;
  private readonly selectRow;
  private readonly insertCall;
  private latest: IndexedRow | undefined;

  constructor() {
    this.database.exec(`
      PRAGMA journal_mode = OFF; PRAGMA cache_size = -${CACHE_KIB};
      CREATE TABLE rows (id TEXT PRIMARY KEY, fingerprint, branch, turn, place, copied) WITHOUT ROWID;
      CREATE TABLE calls (id TEXT PRIMARY KEY) WITHOUT ROWID;
      BEGIN`);
    this.replaceRow = this.database.prepare('REPLACE INTO rows VALUES (?, ?, ?, ?, ?, ?)');
    this.selectRow = this.database.prepare<[string], IndexedRow>('SELECT * FROM rows WHERE id = ?');
    this.insertCall = this.database.prepare('INSERT OR IGNORE INTO calls VALUES (?)');
  }

  find(id: string): IndexedRow | undefined {
    return id === this.latest?.id ? this.latest : this.selectRow.get(id);
  }

  put(id: string, fingerprint: number, { branch, turn, place, copied }: Standing): void {
    this.replaceRow.run(id, fingerprint, branch, turn, place, copied);
    this.latest = { id, fingerprint, branch, turn, place, copied };
  }

  /** Whether no call had this id before. */
  claimCall(id: string): boolean {
    return this.insertCall.run(id).changes > 0;
  }

  close(): void {
    this.database.close();
  }
}
