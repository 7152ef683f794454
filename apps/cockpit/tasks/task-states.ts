import type { Attempt, ResultStatus, TaskState } from '../../../libs/client/index.js';
import type { Status } from '../ui/badge.js';

export const TASK_STATES: Record<TaskState, Status> = {
  queued: { tone: 'neutral', label: 'Queued' },
  running: { tone: 'busy', label: 'Running' },
  stopping: { tone: 'warning', label: 'Stopping' },
  completed: { tone: 'good', label: 'Completed' },
  failed: { tone: 'bad', label: 'Failed' },
  cancelled: { tone: 'neutral', label: 'Cancelled' },
};

const ATTEMPT_STATES: Record<ResultStatus | Attempt['state'], Status> = {
  running: { tone: 'busy', label: 'Running' },
  reported: { tone: 'neutral', label: 'Reported' },
  resumed: { tone: 'neutral', label: 'Resumed by the next' },
  lapsed: { tone: 'bad', label: 'Worker fell silent' },
  completed: { tone: 'good', label: 'Completed' },
  refused: { tone: 'warning', label: 'Refused' },
  incomplete: { tone: 'bad', label: 'Incomplete' },
  cancelled: { tone: 'neutral', label: 'Cancelled' },
  timed_out: { tone: 'bad', label: 'Timed out' },
  provider_error: { tone: 'bad', label: 'Provider error' },
  invalid_output: { tone: 'bad', label: 'Invalid answer' },
};

export function statusOfAttempt({ result, state }: Attempt): Status {
  return ATTEMPT_STATES[result?.status ?? state];
}
