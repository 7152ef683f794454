import type { Database, RunResult, Statement } from 'better-sqlite3';
import { DecklogError } from '../../contracts/index.js';

export class ReadModelsDamaged extends DecklogError {
  constructor(cause?: unknown) {
    const message = 'The read models are damaged, and will be rebuilt from the log.';
    super('unavailable', message, 'Nothing is lost. Try again shortly.', { cause });
  }
}

export function isDamage(error: unknown): boolean {
  return error instanceof ReadModelsDamaged || /^SQLITE_(CORRUPT|NOTADB)/.test(codeOf(error));
}

/** Whether a file or the log is at fault, and not the event that was being written. */
export function isStorageFault(error: unknown): boolean {
  if (error instanceof DecklogError) return error.code === 'unavailable';
  return /^SQLITE_(?!ERROR|RANGE|CONSTRAINT|MISMATCH|TOOBIG)/.test(codeOf(error));
}

export function readModelFailure(file: string, error: unknown): DecklogError {
  if (error instanceof DecklogError) return error;
  return new DecklogError(
    'unavailable',
    `The read models ${file} cannot be written: ${(error as Error).message}.`,
    'Check that their disk has free space and that Decklog may write there.',
    { cause: error },
  );
}

/** Reads every page. */
export function isSound(database: Database): boolean {
  try {
    return database.pragma('quick_check(1)', { simple: true }) === 'ok';
  } catch (error) {
    if (isDamage(error)) return false;
    throw error;
  }
}

/** An error that has crossed from a thread keeps its code, but not its class. */
function codeOf(error: unknown): string {
  return String((error as { code?: string } | undefined)?.code);
}

export type ReadModelDatabase = Database;

interface Watch {
  /** Runs before each statement, and may refuse it. */
  check?: () => void;
  /** Any query may be the first to meet a damaged page, and its caller may swallow the error. */
  onDamage?: (damage: ReadModelsDamaged) => void;
}

/** Runs SQL where it is used. Each text is prepared once, so keep values out of it. */
export class Sql {
  private readonly statements = new Map<string, Statement>();
  private readonly firstColumns = new Map<string, Statement>();

  constructor(
    private readonly database: ReadModelDatabase,
    private readonly watch: Watch = {},
  ) {}

  run(sql: string, ...values: unknown[]): RunResult {
    return this.watched(() => this.statement(sql).run(...values));
  }

  // eslint-disable-next-line @typescript-eslint/no-unnecessary-type-parameters -- Only the caller knows its columns.
  get<Row>(sql: string, ...values: unknown[]): Row | undefined {
    return this.watched(() => this.statement(sql).get(...values) as Row | undefined);
  }

  all<Row>(sql: string, ...values: unknown[]): Row[] {
    return this.watched(() => this.statement(sql).all(...values) as Row[]);
  }

  /** The first column of each row. */
  column<Value>(sql: string, ...values: unknown[]): Value[] {
    return this.watched(() => this.statement(sql, true).all(...values) as Value[]);
  }

  /** The same, for a column of JSON. */
  json<Value>(sql: string, ...values: unknown[]): Value[] {
    return this.column<string>(sql, ...values).map((json) => JSON.parse(json) as Value);
  }

  iterate<Row>(sql: string, ...values: unknown[]): IterableIterator<Row> {
    const rows = this.watched(() => this.statement(sql).iterate(...values) as IterableIterator<Row>);
    const next = rows.next.bind(rows);
    return Object.assign(rows, { next: () => this.watched(next) });
  }

  private statement(sql: string, firstColumn = false): Statement {
    const prepared = firstColumn ? this.firstColumns : this.statements;
    let statement = prepared.get(sql);
    if (statement) return statement;
    statement = this.database.prepare(sql);
    prepared.set(sql, firstColumn ? statement.pluck() : statement);
    return statement;
  }

  private watched<Result>(use: () => Result): Result {
    this.watch.check?.();
    try {
      return use();
    } catch (error) {
      if (!isDamage(error)) throw error;
      const damage = new ReadModelsDamaged(error);
      this.watch.onDamage?.(damage);
      throw damage;
    }
  }
}
