import type { Statement } from 'better-sqlite3';
import { DecklogError } from '../../contracts/index.js';
import type { ReadModelDatabase } from './projection.js';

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
  return /^SQLITE_(?!CONSTRAINT|MISMATCH|TOOBIG)/.test(codeOf(error));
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
export function isSound(database: ReadModelDatabase): boolean {
  try {
    return database.pragma('quick_check(1)', { simple: true }) === 'ok';
  } catch (error) {
    if (isDamage(error)) return false;
    throw error;
  }
}

/**
 * Any query may be the first to meet a damaged page, and its caller may swallow the error. So the statements
 * themselves tell of it, and throw `ReadModelsDamaged`. This covers those that are prepared from now on.
 */
export function watchForDamage(
  database: ReadModelDatabase,
  onDamage: (damage: ReadModelsDamaged) => void,
): void {
  function watched<Input extends unknown[], Output>(call: (...input: Input) => Output): typeof call {
    return (...input) => {
      try {
        return call(...input);
      } catch (error) {
        if (!isDamage(error)) throw error;
        const damage = new ReadModelsDamaged(error);
        onDamage(damage);
        throw damage;
      }
    };
  }
  const prepare = watched(database.prepare.bind(database) as (sql: string) => Statement);
  Object.assign(database, {
    prepare(sql: string): Statement {
      const statement = prepare(sql);
      const iterate = statement.iterate.bind(statement);
      return Object.assign(statement, {
        get: watched(statement.get.bind(statement)),
        all: watched(statement.all.bind(statement)),
        run: watched(statement.run.bind(statement)),
        iterate(...parameters: unknown[]): IterableIterator<unknown> {
          const rows = iterate(...parameters);
          return Object.assign(rows, { next: watched(rows.next.bind(rows)) });
        },
      });
    },
  });
}

/** An error that has crossed from a thread keeps its code, but not its class. */
function codeOf(error: unknown): string {
  return String((error as { code?: string } | undefined)?.code);
}
