import { join } from 'node:path';
import { DecklogError } from '../../libs/contracts/errors.js';
import { ADMIN_TOKEN_FILE, readSaved, URL_FILE, USER_FOLDERS } from '../server/startup/local-files.js';
import { savedLogin } from './saved-login.js';

export interface ServerAddress {
  url: string;
  token: string;
}

/** The environment has the first word, then the saved login, then the server of the usual data folder. */
export function findServer(env: NodeJS.ProcessEnv = process.env): ServerAddress {
  const variable = (name: string): string | undefined => env[name]?.trim() || undefined;
  const namedData = variable('DECKLOG_DATA');
  const data = namedData ?? USER_FOLDERS.data;
  const localUrl = readSaved(join(data, URL_FILE));
  const url = variable('DECKLOG_URL') ?? (namedData ? localUrl : (savedLogin()?.url ?? localUrl));
  if (url === undefined) {
    throw new DecklogError(
      'unavailable',
      `No server has run in ${data}.`,
      'Start one with "decklog serve", or name one with "decklog login URL".',
    );
  }
  // A stored token is never sent to any address but its own.
  const storedToken = (): string | undefined => {
    const login = savedLogin();
    if (login && isSameServer(url, login.url)) return login.token;
    if (!localUrl || !isSameServer(url, localUrl)) return undefined;
    return variable('DECKLOG_ADMIN_TOKEN') ?? readSaved(join(data, ADMIN_TOKEN_FILE));
  };
  const token = variable('DECKLOG_TOKEN') ?? storedToken();
  if (token === undefined) {
    const remedy = `Run "decklog login ${url}", or set DECKLOG_TOKEN.`;
    throw new DecklogError('unauthenticated', `There is no token for ${url}.`, remedy);
  }
  return { url, token };
}

function isSameServer(first: string, second: string): boolean {
  return first.replace(/\/$/, '') === second.replace(/\/$/, '');
}
