import type { Seat, Workspace } from '../../../libs/client/index.js';
import { client } from './client.js';

export interface Inventory {
  seats: Seat[];
  workspaces: Workspace[];
}

export async function loadInventory(): Promise<Inventory> {
  const [seats, workspaces] = await Promise.all([client.listSeats(), client.listWorkspaces()]);
  return { seats, workspaces };
}

export const HARNESS_NAMES: Record<Seat['harness'], string> = { pi: 'pi', 'claude-code': 'Claude Code' };

export const POLICY_NAMES: Record<Seat['policy'], string> = {
  ask: 'Asks before edits and commands',
  'auto-edit': 'Edits freely, asks before commands',
  sandboxed: 'Acts freely inside its sandbox',
  auto: 'Acts without asking',
};
