import { DecklogError } from '../../contracts/index.js';

/** Turns a full disk or a closed folder into a message, and passes any other error on. */
export function fileFailure(doing: string, error: unknown): unknown {
  if (!(error instanceof Error && 'syscall' in error)) return error;
  const remedy = 'Check the paths, the free space, and that this account may use both folders.';
  return new DecklogError('refused', `${doing} failed: ${error.message}`, remedy, { cause: error });
}
