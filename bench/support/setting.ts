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
}

export type Workload = (setting: Setting) => AsyncIterable<Comparison>;

export function nodeFlagsOf({ profiles }: Setting): string[] {
  return profiles === undefined ? [] : ['--cpu-prof', `--cpu-prof-dir=${profiles}`];
}

export async function startDecklog(setting: Setting): Promise<ServerProcess & AsyncDisposable> {
  const server = await ServerProcess.start({
    eventStoreUrl: setting.eventStoreUrl && inNewNamespace(setting.eventStoreUrl),
    nodeFlags: nodeFlagsOf(setting),
  });
  return Object.assign(server, { [Symbol.asyncDispose]: () => server.dispose() });
}
