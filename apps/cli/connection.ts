import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { HttpApi } from '../../libs/client/http/http-api.js';
import type { DecklogClient } from '../../libs/client/index.js';
import { DecklogError } from '../../libs/contracts/errors.js';
import { ADMIN_TOKEN_FILE, readSaved, URL_FILE, USER_FOLDERS } from '../../libs/settings/local-files.js';
import { plainFetch } from './plain-fetch.js';

export interface ServerAddress {
  url: string;
  token: string;
}

/** By path, since the bundler puts the index's other exports in a chunk with the worker's validators. */
export async function connect(server: ServerAddress = findServer()): Promise<HttpApi> {
  const { HttpApi } = await import('../../libs/client/http/http-api.js');
  return new HttpApi({ ...server, fetch: plainFetch });
}

/** For a command that opens a socket. No other loads what that takes. */
export async function connectLive(): Promise<DecklogClient> {
  const { DecklogClient } = await import('../../libs/client/decklog-client.js');
  return new DecklogClient({ ...findServer(), fetch: plainFetch });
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

/** Hosts hide this folder from agents. */
export const LOGIN_FILE = join(USER_FOLDERS.config, 'login.json');

function savedLogin(): ServerAddress | undefined {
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
