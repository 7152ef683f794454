import type { Seat } from '../../contracts/index.js';

export interface PolicyConfig {
  mode: Seat['policy'];
  /** Command rules, such as `npm test` or `git diff *`. */
  allow: string[];
  deny: string[];
}

export interface SeatConfig {
  id: string;
  harness: Seat['harness'];
  model?: string;
  /** An absolute path, in place of the pinned harness. */
  executable?: string;
  policy: PolicyConfig;
  /** Names of the host's environment variables that the harness is given. */
  env: string[];
  /** Whether the workspace's own hooks, settings and extensions are loaded. */
  trustWorkspace: boolean;
  /** The actors who may start work here besides admins, or null for every member. */
  users: string[] | null;
  idleStopSeconds: number;
}

export interface WorkspaceConfig {
  id: string;
  /** An absolute path. */
  path: string;
  users: string[] | null;
}

export interface HostConfig {
  seats: SeatConfig[];
  workspaces: WorkspaceConfig[];
  /** When unset, the strongest that works. */
  containment?: Seat['containment'];
  /** The name or uid of the account that agents run as. */
  runAs?: string;
}
