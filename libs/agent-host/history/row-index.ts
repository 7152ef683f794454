import Database, { type Statement } from 'better-sqlite3';
import { sha256 } from '../../contracts/digest.js';
import { ID_PATTERN } from '../../contracts/index.js';

const MIB = 1024 * 1024;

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
  /** Tells a row that was written twice from another that has its id. */
  fingerprint: number;
}

/** Any row can be the parent of a later one, and any call can repeat the id of an earlier one. */
export class RowIndex {
  private readonly rows = new SpillingMap<IndexedRow>(48 * MIB);
  private readonly calls = new SpillingMap<true>(24 * MIB);

  find(id: string): IndexedRow | undefined {
    return this.rows.get(id);
  }

  put(id: string, fingerprint: number, { branch, turn, place, copied }: Standing): void {
    this.rows.set(id, { fingerprint, branch, turn, place, copied });
  }

  /** Whether no call had this id before. */
  claimCall(id: string): boolean {
    if (this.calls.get(id)) return false;
    this.calls.set(id, true);
    return true;
  }

  close(): void {
    this.rows.close();
    this.calls.close();
  }
}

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

/** The same for each reading of a file, since a result may come in a later import than its call. */
export function fittingId(native: string): string {
  return native.length <= 100 && ID_PATTERN.test(native) ? native : `id-${sha256(native).slice(0, 24)}`;
}

/** Some providers give every call the same id. Each repeat gets one of its own, and results take them in turn. */
export class CallIds {
  private readonly unanswered = new Map<string, { id: string; place: number }[]>();
  private repeats = 0;

  constructor(private readonly index: RowIndex) {}

  forCall(native: string, place: number): string {
    const fitting = fittingId(native);
    const id = this.index.claimCall(fitting) ? fitting : `${fitting}.${(this.repeats += 1)}`;
    // A call of an earlier message that was never answered must not take this one's result.
    const siblings = this.unanswered.get(native)?.filter((call) => call.place === place) ?? [];
    this.unanswered.set(native, [...siblings, { id, place }]);
    return id;
  }

  forResult(native: string): string {
    const calls = this.unanswered.get(native);
    const call = calls?.shift();
    if (!calls?.length) this.unanswered.delete(native);
    return call?.id ?? fittingId(native);
  }
}
