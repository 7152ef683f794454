import { mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DecklogError } from '../../libs/contracts/errors.js';
import { readSaved, USER_FOLDERS } from '../server/startup/local-files.js';
import type { ServerAddress } from './find-server.js';

/** Hosts hide this folder from agents. */
export const LOGIN_FILE = join(USER_FOLDERS.config, 'login.json');

export function savedLogin(): ServerAddress | undefined {
  try {
    const text = readSaved(LOGIN_FILE);
    if (text === undefined) return undefined;
    const { url, token } = JSON.parse(text) as Partial<ServerAddress>;
    if (typeof url === 'string' && typeof token === 'string') return { url, token };
  } catch {
    // A parser's message would quote the token.
  }
  const remedy = 'Run "decklog login" again, or "decklog logout".';
  throw new DecklogError('unauthenticated', `The login in ${LOGIN_FILE} cannot be read.`, remedy);
}

/** A new file takes the old one's place, since writing to an existing one would keep its mode. */
export function saveLogin(login: ServerAddress): void {
  const fresh = `${LOGIN_FILE}.${process.pid}`;
  try {
    mkdirSync(USER_FOLDERS.config, { recursive: true, mode: 0o700 });
    writeFileSync(fresh, `${JSON.stringify(login)}\n`, { mode: 0o600 });
    renameSync(fresh, LOGIN_FILE);
  } catch (error) {
    const message = `The login cannot be saved: ${(error as Error).message}`;
    throw new DecklogError('internal', message, 'Set DECKLOG_URL and DECKLOG_TOKEN instead.');
  }
}

export function forgetLogin(): void {
  rmSync(LOGIN_FILE, { force: true });
}
