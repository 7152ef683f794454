import Database, { type Statement } from 'better-sqlite3';
import { sha256 } from '../../contracts/digest.js';
import { ID_PATTERN } from '../../contracts/index.js';
import type { NativeRow, Warn } from '../harnesses/history-format.js';

interface Branch {
  index: number;
  id: string;
  isSubagent: boolean;
  /** The place of its last message. */
  last: number;
  turn: number;
  reply: string | undefined;
}

export interface Placing {
  branch: string;
  /** The place of the message that the row's first message follows. */
  after: number;
  /** The place of the row's last message. A row with none takes that of the message above it. */
  place: number;
  /** Whether it adds to the reply that its branch has last begun. */
  extendsReply: boolean;
  standing: Standing;
}

const ROOT: Standing = { branch: 0, turn: 0, place: 0, copied: null };

/**
 * Sorts rows into branches in one pass. A row's branch depends only on the rows before it, so it stays the same
 * as the file grows.
 */
export class Branches {
  /** The branch of the latest turn, on which the harness would go on. */
  current = 'main';
  private readonly branches: Branch[] = [
    { index: 0, id: 'main', isSubagent: false, last: 0, turn: 0, reply: undefined },
  ];
  private readonly opened = { branch: 0, subagent: 0 };
  /** For each turn, the place of its last message. A branch that leaves a turn keeps all of it. */
  private readonly turnEnds = [0];
  /** The latest row of the agent, and of each subagent. */
  private readonly tips = new Map<string | undefined, Standing>();
  private places = 0;

  constructor(private readonly index: RowIndex) {}

  place(row: NativeRow, warn: Warn): Placing {
    const anchor = this.anchorOf(row, warn);
    const placing = row.messages.length > 0 ? this.append(row, anchor) : this.passThrough(anchor);
    if (row.copy && row.id !== undefined) placing.standing = { ...placing.standing, copied: row.id };
    if (row.id !== undefined || row.copy) this.tips.set(row.subagent, placing.standing);
    return placing;
  }

  private anchorOf({ parent, subagent }: NativeRow, warn: Warn): Standing {
    const isSubagent = subagent !== undefined;
    const named = parent === null ? ROOT : parent === undefined ? undefined : this.index.find(parent);
    if (named && this.branchOf(named).isSubagent === isSubagent) return named;
    if (parent && !named)
      warn('The parent of this row is not above it in the file. It follows the row before it.');
    const tip = named && isSubagent ? undefined : this.tips.get(subagent);
    if (tip || !isSubagent) return tip ?? ROOT;
    const { index, turn } = this.open('subagent', true, 0);
    return { ...ROOT, branch: index, turn };
  }

  private passThrough(standing: Standing): Placing {
    const { place } = standing;
    return { branch: this.branchOf(standing).id, after: place, place, extendsReply: false, standing };
  }

  private append({ bearing, reply, messages }: NativeRow, anchor: Standing): Placing {
    let branch = this.branchOf(anchor);
    const extendsReply = reply !== undefined && reply === branch.reply;
    const isBehind = anchor.turn !== branch.turn && !extendsReply;
    if (isBehind && bearing !== 'follower')
      branch = this.open(
        'branch',
        branch.isSubagent,
        Math.max(anchor.place, this.turnEnds[anchor.turn] ?? 0),
      );
    if (bearing === 'turn' && !extendsReply) Object.assign(branch, { turn: this.newTurn(), reply });
    if (bearing !== 'follower' && !branch.isSubagent) this.current = branch.id;

    const after = branch.last;
    const place = (this.places += messages.length);
    branch.last = place;
    if (bearing !== 'aside') this.turnEnds[branch.turn] = place;
    // A late follower goes at the end of its branch, but a prompt that hangs from it still goes back in time.
    const isLate = isBehind && bearing === 'follower';
    const standing = isLate
      ? anchor
      : { branch: branch.index, turn: branch.turn, place, copied: anchor.copied };
    return { branch: branch.id, after, place, extendsReply, standing };
  }

  private open(kind: 'branch' | 'subagent', isSubagent: boolean, last: number): Branch {
    const id = `${kind}-${(this.opened[kind] += 1)}`;
    const index = this.branches.length;
    const branch = { index, id, isSubagent, last, turn: this.newTurn(), reply: undefined };
    this.branches.push(branch);
    return branch;
  }

  private newTurn(): number {
    return this.turnEnds.push(0) - 1;
  }

  private branchOf({ branch }: Standing): Branch {
    return this.branches[branch] as Branch;
  }
}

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
