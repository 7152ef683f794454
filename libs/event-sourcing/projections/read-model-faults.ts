import type { Database } from 'better-sqlite3';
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
