import type { Logger } from 'pino';
import type { SecretMask } from './observations/secret-mask.js';
import type { Supervisor } from './process-tree/open-supervisor.js';

/** What the runs, checks and git commands of one host share. */
export interface HostContext {
  /** The host's own folder. */
  dataDir: string;
  /** Folders that agents must not read, besides `dataDir`. */
  hidden: string[];
  /** Programs get only what an allow-list takes from it. */
  env: NodeJS.ProcessEnv;
  mask: SecretMask;
  supervisor: Supervisor;
  log: Logger;
}
