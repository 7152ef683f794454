import type { ExecutionState } from '../../../libs/client/index.js';
import type { Status } from '../ui/badge.js';

export const EXECUTION_STATES: Record<ExecutionState, Status> = {
  queued: { tone: 'neutral', label: 'Queued' },
  running: { tone: 'busy', label: 'Running' },
  cancelling: { tone: 'warning', label: 'Cancelling' },
  succeeded: { tone: 'good', label: 'Succeeded' },
  failed: { tone: 'bad', label: 'Failed' },
  cancelled: { tone: 'neutral', label: 'Cancelled' },
};
