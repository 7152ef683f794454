import { SpillingMap } from './spilling-map.js';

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
