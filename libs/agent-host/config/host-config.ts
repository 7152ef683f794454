import { stat } from 'node:fs/promises';
import {
  DecklogError,
  type DefaultGrant,
  type ForgeKind,
  type Seat,
  type ThinkingLevel,
} from '../../contracts/index.js';
import type { CustomModels, Equipment } from '../harnesses/adapter.js';
import type { SeatPolicy } from '../policy/seat-policy.js';
import type { SandboxSettings } from '../sandbox/settings.js';

export interface SeatConfig extends Equipment {
  id: string;
  harness: Seat['harness'];
  model?: string;
  /** Those that a person may choose besides `model`. */
  models?: string[];
  thinkingLevels?: ThinkingLevel[];
  customModels?: CustomModels;
  /** Absolute paths of folders of Markdown files. */
  commands?: string[];
  subagents?: string[];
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
  /** In dollars, for each conversation or task that names none. */
  budget?: number;
  idleStopSeconds: number;
  sandbox?: SandboxSettings;
}

/** A repository elsewhere. Its URL holds no secret. */
export interface Remote {
  url: string;
  login?: { user: string; password: string };
}

export interface ForgeConfig {
  kind: ForgeKind;
  /** Its address on the web, which ends in OWNER/NAME. */
  repository: string;
  tokenEnv: string;
}

export interface WorkspaceConfig {
  id: string;
  /** An absolute path. */
  path: string;
  /** If it is a URL. The path is then that of the host's clone, which has no files checked out. */
  remote?: Remote;
  /** The branch that work starts from and lands on, unless it names another. */
  base?: string;
  /** They must pass before work lands. */
  checks?: { command: string; timeoutSeconds: number }[];
  landers?: string[];
  forge?: ForgeConfig;
  /** Runs once in each new worktree. */
  setup?: { command: string; timeoutSeconds: number };
  users: string[] | null;
  grants?: DefaultGrant[];
  /** A reload has taken it out. It is no longer offered, but what was begun in it can be finished. */
  isRetired?: true;
  /** For its agents, its checks and its set-up command. */
  sandbox?: SandboxSettings;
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
  sandbox?: 'off';
  /** The file that this was read from, which may hold secrets. */
  file?: string;
}

export async function requireFolder({ id, path }: WorkspaceConfig): Promise<void> {
  if ((await stat(path).catch(() => null))?.isDirectory()) return;
  const remedy = 'Create the folder, or correct its path in decklog.yaml or --workspace.';
  throw new DecklogError('unavailable', `The folder of the workspace "${id}" is missing.`, remedy);
}
