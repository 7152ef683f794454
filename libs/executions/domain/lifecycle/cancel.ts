import { DecklogError, isFinal, type CancelAnswer } from '../../../contracts/index.js';
import type { ExecutionStreamEvent } from '../execution-streams.js';
import type { Execution } from '../execution.js';

export function cancelOutcome({ state, cancelRequested }: Execution): CancelAnswer['outcome'] {
  if (isFinal(state)) return 'already_finished';
  return cancelRequested || state === 'cancelling' ? 'already_requested' : 'requested';
}

/** It only asks. The runner's own events end the execution, which may yet succeed. */
export function requestCancel(execution: Execution, at: string): ExecutionStreamEvent[] {
  if (isFinal(execution.state)) return [];
  if (!execution.cancellable) {
    const isAgent = execution.runner.kind === 'conversation';
    const remedy = isAgent ? 'Interrupt or stop the agent in its conversation.' : 'End it where it runs.';
    throw new DecklogError('refused', 'This execution is not cancellable.', remedy);
  }
  if (execution.cancelRequested) return [];
  const cancelling = { type: 'execution.cancelling', data: { by: 'client' }, timestamp: at } as const;
  return [{ type: 'cancel-requested', events: execution.state === 'running' ? [cancelling] : [] }];
}
