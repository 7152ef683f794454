import type { Statement } from 'better-sqlite3';
import type { Actor, ExecutionState } from '../../contracts/index.js';
import type { Position } from '../../event-log/index.js';
import { Sql, StoppedStreams } from '../../event-sourcing/index.js';
import type { Execution } from '../domain/execution.js';

/** An agent's run is seen by grant alone. Any other is seen by members and admins, and by whoever reports it. */
const VISIBLE = `
  CASE WHEN conversation IS NULL THEN :isMember OR owner = :actor
  ELSE conversation IN (SELECT conversation FROM execution_observers WHERE actor = :actor AND expires_at > :now) END`;
const WATCHED = `conversation IS NULL AND state IN ('queued', 'running', 'cancelling')`;

interface Sight {
  actor: string;
  isMember: number;
  now: number;
}

export interface ListFilter {
  state?: ExecutionState;
  capability?: string;
}

export interface Listed {
  id: string;
  execution: Execution;
}

interface Row {
  id: string;
  execution: string;
}

/** Every execution, in the order of receipt and in the order of change, and who may see it. */
export class ListingTable {
  static readonly SQL = `
    CREATE TABLE executions (
      id TEXT PRIMARY KEY, listed_at INTEGER NOT NULL, position INTEGER NOT NULL, state TEXT NOT NULL,
      capability TEXT NOT NULL, owner TEXT, conversation TEXT, execution TEXT NOT NULL
    );
    CREATE INDEX executions_by_receipt ON executions (listed_at, state, capability, owner, conversation);
    CREATE INDEX executions_by_change ON executions (position);
    CREATE INDEX executions_by_state ON executions (state, owner, conversation);
    CREATE TABLE execution_observers (actor TEXT, conversation TEXT, expires_at INTEGER NOT NULL, PRIMARY KEY (actor, conversation));
    CREATE INDEX execution_observers_by_conversation ON execution_observers (conversation);`;

  private readonly upsert: Statement<[object]>;
  private readonly updateInSameState: Statement<[Position, string, string, ExecutionState]>;
  private readonly selectOne: Statement<[string], Row>;
  private readonly selectVisible: Statement<[Sight & { id: string }], Row>;
  private readonly selectPage: Statement<[object], Row & { listed_at: Position }>;
  private readonly selectCounts: Statement<[Sight], { state: ExecutionState; count: number }>;
  private readonly selectNextChange: Statement<
    [Sight & { after: Position }],
    { id: string; position: Position }
  >;
  private readonly selectWatched: Statement<[], Row>;
  private readonly clearObservers: Statement<[string]>;
  private readonly addObserver: Statement<[string, string, number]>;

  constructor(database: Sql) {
    this.upsert = database.prepare(`
      INSERT INTO executions VALUES (:id, :position, :position, :state, :capability, :owner, :conversation, :execution)
      ON CONFLICT DO UPDATE SET position = :position, state = :state, execution = :execution`);
    this.updateInSameState = database.prepare(
      'UPDATE executions SET position = ?, execution = ? WHERE id = ? AND state = ?',
    );
    this.selectOne = database.prepare('SELECT id, execution FROM executions WHERE id = ?');
    this.selectVisible = database.prepare(
      `SELECT id, execution FROM executions WHERE id = :id AND ${VISIBLE}`,
    );
    this.selectPage = database.prepare(`
      SELECT id, execution, listed_at FROM executions
      WHERE listed_at <= :from AND state = ifnull(:state, state) AND capability = ifnull(:capability, capability) AND ${VISIBLE}
      ORDER BY listed_at DESC LIMIT :limit`);
    this.selectCounts = database.prepare(
      `SELECT state, count(*) AS count FROM executions WHERE ${VISIBLE} GROUP BY state`,
    );
    this.selectNextChange = database.prepare(
      `SELECT id, position FROM executions WHERE position > :after AND ${VISIBLE} ORDER BY position LIMIT 1`,
    );
    this.selectWatched = database.prepare(
      `SELECT id, execution FROM executions WHERE ${WATCHED} AND ${StoppedStreams.excluding('execution', 'id')}`,
    );
    this.clearObservers = database.prepare('DELETE FROM execution_observers WHERE conversation = ?');
    this.addObserver = database.prepare('REPLACE INTO execution_observers VALUES (?, ?, ?)');
  }

  write(id: string, execution: Execution, position: Position): void {
    const { state, capability, runner } = execution;
    const json = JSON.stringify(execution);
    // SQLite rewrites the indexes of every column that a statement sets, whether or not its value changes.
    if (this.updateInSameState.run(position, json, id, state).changes > 0) return;
    const [owner, conversation] =
      runner.kind === 'conversation' ? [null, runner.conversation] : [runner.actor, null];
    this.upsert.run({ id, position, state, capability, owner, conversation, execution: json });
  }

  setObservers(conversation: string, observers: { actor: string; expiresAt: string }[]): void {
    this.clearObservers.run(conversation);
    for (const { actor, expiresAt } of observers)
      this.addObserver.run(actor, conversation, Date.parse(expiresAt));
  }

  /** Does not check access. */
  find(id: string): Execution | undefined {
    const row = this.selectOne.get(id);
    return row && listedOf(row).execution;
  }

  findFor(viewer: Actor, id: string): Execution | undefined {
    const row = this.selectVisible.get({ id, ...sightOf(viewer) });
    return row && listedOf(row).execution;
  }

  page(
    viewer: Actor,
    filter: ListFilter,
    from: Position,
    limit: number,
  ): (Listed & { listedAt: Position })[] {
    const { state = null, capability = null } = filter;
    const rows = this.selectPage.all({ ...sightOf(viewer), state, capability, from, limit });
    return rows.map((row) => ({ ...listedOf(row), listedAt: row.listed_at }));
  }

  counts(viewer: Actor): Partial<Record<ExecutionState, number>> {
    return Object.fromEntries(
      this.selectCounts.all(sightOf(viewer)).map(({ state, count }) => [state, count]),
    );
  }

  nextChange(viewer: Actor, after: Position): { id: string; position: Position } | undefined {
    return this.selectNextChange.get({ ...sightOf(viewer), after });
  }

  /** Those whose runner must keep being heard from. */
  watched(): Listed[] {
    return this.selectWatched.all().map(listedOf);
  }
}

function sightOf({ id, role }: Actor): Sight {
  return { actor: id, isMember: Number(role === 'admin' || role === 'member'), now: Date.now() };
}

function listedOf({ id, execution }: Row): Listed {
  return { id, execution: JSON.parse(execution) as Execution };
}
