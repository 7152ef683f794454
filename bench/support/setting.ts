import { existsSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { inNewNamespace } from '../../test/support/eventstore.js';
import { ServerProcess } from '../../test/support/server-process.js';
import type { Comparison } from './figures.js';

export interface Setting {
  rounds: number;
  /** Multiplies every size and duration. Below 1 it gives a quick look, not a figure to publish. */
  scale: number;
  eventStoreUrl?: string;
  /** Where each Decklog process leaves a CPU profile. */
  profiles?: string;
  /** The names of the features to time. */
  only?: RegExp;
}

/** A text is printed as it is. */
export type Workload = (setting: Setting) => AsyncIterable<Comparison | string>;

export function nodeFlagsOf({ profiles }: Setting): string[] {
  return profiles === undefined ? [] : ['--cpu-prof', `--cpu-prof-dir=${profiles}`];
}

/** `beside` is a server whose log it shares. */
export async function startDecklog(
  setting: Setting,
  beside?: ServerProcess,
): Promise<ServerProcess & AsyncDisposable> {
  const server = await ServerProcess.start({
    eventStoreUrl: beside?.eventStoreUrl ?? (setting.eventStoreUrl && inNewNamespace(setting.eventStoreUrl)),
    nodeFlags: nodeFlagsOf(setting),
  });
  return Object.assign(server, { [Symbol.asyncDispose]: () => server.dispose() });
}

/** The size of a database once its journal has been copied into it. */
export function storedBytes(server: ServerProcess, file: string): number {
  return selectNumber(server, file, 'SELECT page_count * page_size FROM pragma_page_count, pragma_page_size');
}

export function selectNumber({ data }: ServerProcess, file: string, select: string): number {
  const path = join(data, 'store', file);
  if (!existsSync(path)) return NaN;
  const database = new Database(path, { readonly: true });
  try {
    return database.prepare(select).pluck().get() as number;
  } finally {
    database.close();
  }
}
