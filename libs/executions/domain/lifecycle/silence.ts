import { isFinal } from '../../../contracts/index.js';
import type { ExecutionStreamEvent } from '../execution-streams.js';
import type { Execution } from '../execution.js';

/** A heartbeat is stored only when the last event is this old, so the log's word on a runner can be this stale. */
export function heartbeatEventIntervalMs({ silenceSeconds }: Execution): number {
  return (silenceSeconds * 1000) / 3;
}

export function noteHeartbeat(execution: Execution, at: string): ExecutionStreamEvent[] {
  const isDue = Date.parse(at) - Date.parse(execution.heardAt) >= heartbeatEventIntervalMs(execution);
  return isDue && !isFinal(execution.state) ? [{ type: 'runner-heard', events: [] }] : [];
}

/** Fails an execution whose runner is gone, unless it has been heard of since `heardAt`. */
export function loseRunner(
  execution: Execution,
  { id, heardAt, message }: { id: string; heardAt: string; message: string },
  at: string,
): ExecutionStreamEvent[] {
  if (isFinal(execution.state) || execution.heardAt !== heardAt) return [];
  const error = { code: 'unavailable', message, correlation_id: id };
  return [{ type: 'runner-lost', events: [{ type: 'execution.failed', data: { error }, timestamp: at }] }];
}
