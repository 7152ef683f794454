import { join } from 'node:path';
import { DecklogError } from '../../libs/contracts/errors.js';
import { ADMIN_TOKEN_FILE, readSaved, URL_FILE, USER_FOLDERS } from '../server/startup/local-files.js';

export interface ServerAddress {
  url: string;
  token: string;
}

/** `DECKLOG_URL` and `DECKLOG_TOKEN`, with the server of the local data folder for whichever is unset. */
export function findServer(env: NodeJS.ProcessEnv = process.env): ServerAddress {
  const variable = (name: string): string | undefined => env[name]?.trim() || undefined;
  const data = variable('DECKLOG_DATA') ?? USER_FOLDERS.data;
  const localUrl = readSaved(join(data, URL_FILE));
  const url = variable('DECKLOG_URL') ?? localUrl;
  if (url === undefined) {
    throw new DecklogError(
      'unavailable',
      `No server has run in ${data}.`,
      'Start one with "decklog serve", or set DECKLOG_URL and DECKLOG_TOKEN.',
    );
  }
  // The local admin token is never sent to any other address.
  const localToken =
    url === localUrl
      ? (variable('DECKLOG_ADMIN_TOKEN') ?? readSaved(join(data, ADMIN_TOKEN_FILE)))
      : undefined;
  const token = variable('DECKLOG_TOKEN') ?? localToken;
  if (token === undefined)
    throw new DecklogError('unauthenticated', `There is no token for ${url}.`, 'Set DECKLOG_TOKEN.');
  return { url, token };
}
