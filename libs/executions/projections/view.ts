import type { ExecutionActor, ExecutionLinks, ExecutionView } from '../../contracts/index.js';
import type { Execution, Runner } from '../domain/execution.js';
import type { Details } from './detail-tables.js';

export function viewOf(id: string, execution: Execution, details: Details): ExecutionView {
  const { capability, title, state, createdAt, startedAt, finishedAt, lastSequence } = execution;
  const elapsed = Date.parse(finishedAt ?? '') - Date.parse(startedAt ?? '');
  return {
    id,
    capability,
    title,
    state,
    created_at: createdAt,
    started_at: startedAt,
    finished_at: finishedAt,
    duration_ms: Number.isNaN(elapsed) ? undefined : Math.max(0, elapsed),
    ...details,
    last_sequence: lastSequence,
    event_count: lastSequence,
    events_truncated: false,
    cancellable: execution.cancellable,
    actor: actorOf(execution.runner),
    repository: execution.repository,
    correlation_id: id,
    links: linksOf(id),
  };
}

export function linksOf(id: string): ExecutionLinks {
  return {
    self: `/api/v1/executions/get?id=${id}`,
    events: `/api/v1/executions/events?id=${id}`,
    cancel: '/api/v1/executions/cancel',
    websocket: `/events?execution=${id}`,
    cockpit: `/cockpit/executions/${id}`,
  };
}

function actorOf(runner: Runner): ExecutionActor {
  if (runner.kind === 'reporter') return { kind: 'cli', pid: runner.pid };
  return { kind: runner.kind === 'server' ? 'http' : 'internal' };
}
