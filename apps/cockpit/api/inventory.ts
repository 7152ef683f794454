import { mergeMap, shareReplay } from 'rxjs';
import type { HostsOverview, Seat } from '../../../libs/client/index.js';
import { client } from './client.js';
import { useObserved, type Observed } from './use-observed.js';

export type Inventory = Pick<HostsOverview, 'seats' | 'workspaces'>;

const overview$ = client.subscribe('hosts').pipe(
  mergeMap(({ value }) => (value ? [value] : [])),
  shareReplay({ bufferSize: 1, refCount: true }),
);

export function useInventory(): Observed<HostsOverview> {
  return useObserved(overview$);
}

export const HARNESS_NAMES: Record<Seat['harness'], string> = { pi: 'pi', 'claude-code': 'Claude Code' };

export const POLICY_NAMES: Record<Seat['policy'], string> = {
  ask: 'Asks before edits and commands',
  'auto-edit': 'Edits freely, asks before commands',
  sandboxed: 'Acts freely inside its sandbox',
  auto: 'Acts without asking',
};
