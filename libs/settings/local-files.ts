import { existsSync, readFileSync } from 'node:fs';
import envPaths from 'env-paths';

export const USER_FOLDERS = envPaths('decklog', { suffix: '' });

/** The two files in a data folder by which other commands find its server. */
export const ADMIN_TOKEN_FILE = 'admin-token';
export const URL_FILE = 'url';

export function readSaved(file: string): string | undefined {
  return (existsSync(file) && readFileSync(file, 'utf8').trim()) || undefined;
}
