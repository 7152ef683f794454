import { DecklogError } from '../../contracts/index.js';
import type { SecretMask } from './secret-mask.js';

const MAX_PROBLEM_CODE_UNITS = 2000;
const ABSOLUTE_PATH = /(?:file:\/\/|(?<![\w/.<-]|:(?=\/\/)))\/[^\s'"`:,()]+/g;
// eslint-disable-next-line no-control-regex
const TERMINAL_CODES = /\u001b\[[\d;]*[A-Za-z]|[\u0000-\u0008\u000b-\u001f\u007f]/g;

export function causeOf(error: unknown): string {
  if (error instanceof DecklogError) return [error.message, error.suggestion].filter(Boolean).join(' ');
  return error instanceof Error ? error.message : String(error);
}

/** Makes a harness's or the system's words fit to cross the link. Known folders may have spaces in their names. */
export function withoutPathsOrSecrets(text: string, mask: SecretMask, knownFolders: string[]): string {
  const plain = mask.text(text.replaceAll(TERMINAL_CODES, ''));
  const shown = knownFolders
    .reduce((rest, folder) => rest.replaceAll(folder, '/folder'), plain)
    .replaceAll(ABSOLUTE_PATH, '[path]')
    .trim();
  if (shown.length <= MAX_PROBLEM_CODE_UNITS) return shown;
  // The start names the harness, and the end of its output usually names the cause.
  const half = MAX_PROBLEM_CODE_UNITS / 2 - 2;
  return `${shown.slice(0, half)} … ${shown.slice(-half)}`.toWellFormed();
}
