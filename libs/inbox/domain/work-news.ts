import type { Execution } from '../../executions/index.js';
import type { HeldTask, TaskEvent } from '../../tasks/index.js';
import type { News } from './news.js';

/** A cancelled task is no news, and nor is an attempt that will be retried. */
export function taskNews({ submitter, ending, attempts }: HeldTask, events: TaskEvent[]): News {
  if (!events.some(({ type }) => type === 'task-ended') || ending === 'cancelled') return {};
  if (ending === 'completed') return outcome('finished', null, submitter);
  const last = attempts.at(-1);
  return outcome('failed', last?.state === 'lapsed' ? 'lease-lapsed' : null, submitter);
}

export function executionNews(
  before: Execution | null,
  { state, runner }: Execution,
  wasLost: boolean,
): News {
  if (before?.state === state || runner.kind === 'conversation') return {};
  if (state === 'succeeded') return outcome('finished', null, runner.actor);
  return state === 'failed' ? outcome('failed', wasLost ? 'runner-lost' : null, runner.actor) : {};
}

function outcome(kind: 'finished' | 'failed', reason: string | null, actor: string): News {
  return { raised: { kind, reason, tool: null, actors: [actor] } };
}
