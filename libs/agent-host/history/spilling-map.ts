import Database, { type Statement } from 'better-sqlite3';

/** About what a small value and its place in the map take, beside the key. */
const ENTRY_BYTES = 128;
const CACHE_KIB = 64 * 1024;

interface Spill {
  database: Database.Database;
  replace: Statement<[string, string]>;
  select: Statement<[string], string>;
}

/** A map of small JSON values. Millions would not fit the heap, so those that come last go in a temporary file. */
export class SpillingMap<Value> {
  private readonly held = new Map<string, Value>();
  private heldBytes = 0;
  private spill: Spill | undefined;

  constructor(private readonly maxHeldBytes: number) {}

  get(key: string): Value | undefined {
    const held = this.held.get(key);
    const json = held === undefined ? this.spill?.select.get(key) : undefined;
    return json === undefined ? held : (JSON.parse(json) as Value);
  }

  set(key: string, value: Value): void {
    this.heldBytes += ENTRY_BYTES + key.length;
    if (this.heldBytes <= this.maxHeldBytes || this.held.has(key)) this.held.set(key, value);
    else (this.spill ??= openSpill()).replace.run(key, JSON.stringify(value));
  }

  close(): void {
    this.spill?.database.close();
  }
}

function openSpill(): Spill {
  const database = new Database('');
  database.exec(`
    PRAGMA journal_mode = OFF; PRAGMA cache_size = -${CACHE_KIB};
    CREATE TABLE spilled (key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;
    BEGIN`);
  return {
    database,
    replace: database.prepare('REPLACE INTO spilled VALUES (?, ?)'),
    select: database.prepare<[string], string>('SELECT value FROM spilled WHERE key = ?').pluck(),
  };
}
