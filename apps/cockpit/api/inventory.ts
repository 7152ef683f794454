import type { Seat, Workspace } from '../../../libs/client/index.js';
import { client } from './client.js';
import { useLive, type Answer } from './use-answer.js';

export interface Inventory {
  seats: Seat[];
  workspaces: Workspace[];
}

async function loadInventory(): Promise<Inventory> {
  const [seats, workspaces] = await Promise.all([client.listSeats(), client.listWorkspaces()]);
  return { seats, workspaces };
}

/** Each asking makes the hosts look at their programs, keys and folders. */
export const INVENTORY_REFRESH_MS = 4000;

export function useInventory(): Answer<Inventory> {
  return useLive(loadInventory, INVENTORY_REFRESH_MS);
}

export const HARNESS_NAMES: Record<Seat['harness'], string> = { pi: 'pi', 'claude-code': 'Claude Code' };

export const POLICY_NAMES: Record<Seat['policy'], string> = {
  ask: 'Asks before edits and commands',
  'auto-edit': 'Edits freely, asks before commands',
  sandboxed: 'Acts freely inside its sandbox',
  auto: 'Acts without asking',
};
