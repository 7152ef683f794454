import type { ExecutionView } from '../../../libs/client/index.js';
import { stateOf, type Work } from '../ui/status.js';

export function workOfExecution(execution: ExecutionView): Work {
  const { id, title, capability, state, error, created_at, started_at, finished_at, started_by } = execution;
  return {
    href: `/executions/${id}`,
    title: title || capability,
    about: started_by ? `${capability} by ${started_by}` : capability,
    status: {
      state: stateOf(state),
      reason: (state === 'failed' && error?.message) || null,
      since: finished_at ?? started_at ?? created_at,
    },
  };
}
