import type { Logger } from 'pino';
import type { SecretMask } from './observations/secret-mask.js';
import type { Supervisor } from './process-tree/supervisor.js';

/** What the runs, checks and git commands of one host share. */
export interface HostContext {
  dataDir: string;
  /** Folders that agents must not read, besides `dataDir`. */
  hidden: string[];
  env: NodeJS.ProcessEnv;
  mask: SecretMask;
  supervisor: Supervisor;
  log: Logger;
}
