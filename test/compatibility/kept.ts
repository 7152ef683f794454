import { readFileSync } from 'node:fs';
import { join } from 'node:path';

/** Has a folder for each release that added to the surface or the facts. It never changes once that is out. */
export const KEPT = 'test/compatibility/kept';
export const VERSION: string = JSON.parse(readFileSync('package.json', 'utf8')).version;

export function keptFile(version: string, name: string): string {
  return join(KEPT, version, name);
}

export function readKept<Value>(version: string, name: string): Value {
  return JSON.parse(readFileSync(keptFile(version, `${name}.json`), 'utf8'));
}
