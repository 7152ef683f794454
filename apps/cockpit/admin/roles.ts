import type { Actor } from '../../../libs/client/index.js';

export const ROLES: Record<Actor['role'], string> = {
  member: 'Starts conversations and tasks, which is shell access to the workspaces',
  guest: 'Sees only what is shared with them',
  admin: 'Also manages people and tokens, and can read the raw log',
  service: 'A program that reports executions or works on tasks',
  host: 'A machine that runs agents',
};

export function isPerson(role: Actor['role'] | undefined): boolean {
  return role !== 'service' && role !== 'host';
}
