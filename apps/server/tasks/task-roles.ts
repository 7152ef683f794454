import type { Role } from '../../../libs/contracts/index.js';

export const WORKERS: readonly Role[] = ['admin', 'service'];
/** A worker can claim any task, so nothing is gained by hiding one from it. */
export const TASK_READERS: readonly Role[] = ['admin', 'member', 'service'];
