import type { DefaultGrant, PolicyMode, Seat, ThinkingLevel } from '../../contracts/index.js';

export interface PolicyConfig {
  mode: PolicyMode;
  /** Command rules, such as `npm test` or `git diff *`. */
  allow: string[];
  deny: string[];
}

export interface SeatPolicy extends PolicyConfig {
  /** Those that a controller may switch among. `mode`, in which a conversation starts, is one of them. */
  modes: PolicyMode[];
}

/** In the shape that both harnesses read. They expand `${NAME}` in `env` and `headers` themselves. */
export type McpServerConfig =
  | { type: 'stdio'; command: string; args: string[]; env: Record<string, string> }
  | { type: 'http'; url: string; headers: Record<string, string> };

/** What the agent works with. Where a setting is left out, the adapter has a default. */
export interface Equipment {
  thinking?: ThinkingLevel;
  /** Built-in tools, by the harness's own names. */
  tools?: string[];
  mcpServers: Record<string, McpServerConfig>;
  /** Absolute paths of folders that each hold a SKILL.md. */
  skills: string[];
}

export interface SeatConfig extends Equipment {
  id: string;
  harness: Seat['harness'];
  model?: string;
  /** An absolute path, in place of the pinned harness. */
  executable?: string;
  policy: SeatPolicy;
  /** Names of the host's environment variables that the harness is given. */
  env: string[];
  /** Like `env`, and masked whatever their names. */
  secrets: string[];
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
  /** Runs once in each new worktree. */
  setup?: { command: string; timeoutSeconds: number };
  users: string[] | null;
  grants?: DefaultGrant[];
}

export interface HostConfig {
  seats: SeatConfig[];
  workspaces: WorkspaceConfig[];
  /** The absolute path of the folder that holds the worktrees. Agents must be able to see it. */
  worktrees: string;
  /** When unset, the strongest that works. */
  containment?: Seat['containment'];
  /** The name or uid of the account that agents run as. */
  runAs?: string;
}
