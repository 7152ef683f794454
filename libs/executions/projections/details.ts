import { LRUCache } from 'lru-cache';
import {
  MAX_VIEW_ITEMS,
  type ExecutionActor,
  type ExecutionLinks,
  type ExecutionStep,
  type ExecutionView,
  type PackedEvent,
} from '../../contracts/index.js';
import { Sql } from '../../event-sourcing/index.js';
import type { Execution, Runner } from '../domain/execution.js';

const CACHED_CHARACTERS = 4 * 1024 * 1024;
/** Counted for each cached execution, so that their number is bounded too. */
const CACHE_ENTRY_CHARACTERS = 512;

type Field = 'input' | 'output' | 'error' | 'progress' | 'started_by' | 'cancelled_by';
type Detailed = Pick<ExecutionView, Field | 'steps' | 'diagnostics'>;

/** Selects the latest items of a list as one JSON array, or nothing if there are none. */
function latestOf(list: 'steps' | 'diagnostics'): string {
  return `
    SELECT '${list}', '[' || group_concat(value, ',' ORDER BY place) || ']'
    FROM (SELECT place, value FROM execution_${list} WHERE execution = :id ORDER BY place DESC LIMIT ${MAX_VIEW_ITEMS})
    HAVING count(*) > 0`;
}

const SELECT_ALL = `SELECT field, value FROM execution_fields WHERE execution = :id
  UNION ALL ${latestOf('steps')} UNION ALL ${latestOf('diagnostics')}`;

/** The parts of a view that can be large. Each has a row of its own, so that a report rewrites only what it changes. */
export class Details {
  static readonly TABLES = `
    CREATE TABLE execution_fields (execution TEXT, field TEXT, value TEXT NOT NULL, PRIMARY KEY (execution, field));
    CREATE TABLE execution_steps (place INTEGER PRIMARY KEY, execution TEXT NOT NULL, name TEXT NOT NULL, open INTEGER NOT NULL, value TEXT NOT NULL);
    CREATE INDEX execution_steps_in_order ON execution_steps (execution);
    CREATE INDEX execution_steps_by_name ON execution_steps (execution, name, open);
    CREATE TABLE execution_diagnostics (place INTEGER PRIMARY KEY, execution TEXT NOT NULL, value TEXT NOT NULL);
    CREATE INDEX execution_diagnostics_in_order ON execution_diagnostics (execution);`;

  /** Every report is answered with a view, and most add only lines. */
  private readonly cache = new LRUCache<string, Detailed>({ maxSize: CACHED_CHARACTERS });

  constructor(private readonly sql: Sql) {}

  set(id: string, field: Field, value: unknown): void {
    this.cache.delete(id);
    this.sql.run('REPLACE INTO execution_fields VALUES (?, ?, ?)', id, field, JSON.stringify(value));
  }

  write(id: string, event: PackedEvent): void {
    if (event.type === 'execution.log') return;
    this.cache.delete(id);
    const set = (field: Field, value: unknown): void => this.set(id, field, value);
    switch (event.type) {
      case 'execution.created':
        return set('input', event.data.input);
      case 'execution.progress':
        return set('progress', event.data);
      case 'execution.completed':
        return set('output', event.data.output);
      case 'execution.failed':
        return set('error', event.data.error);
      case 'execution.cancelled':
        return set('error', {
          code: 'cancelled',
          message: 'The execution was cancelled.',
          correlation_id: id,
        });
      case 'execution.step.started':
        return this.saveStep(id, null, { ...event.data, state: 'running', started_at: event.timestamp });
      case 'execution.step.completed':
        return this.completeStep(id, event);
      case 'execution.diagnostic':
        this.sql.run('INSERT INTO execution_diagnostics VALUES (NULL, ?, ?)', id, JSON.stringify(event.data));
        return;
      default:
        return;
    }
  }

  read(id: string): Detailed {
    const cached = this.cache.get(id);
    if (cached) return cached;
    const rows = this.sql.all<{ field: keyof Detailed; value: string }>(SELECT_ALL, { id });
    const details = Object.fromEntries(
      rows.map(({ field, value }) => [field, JSON.parse(value)]),
    ) as Detailed;
    const size = rows.reduce((sum, { value }) => sum + value.length, CACHE_ENTRY_CHARACTERS);
    this.cache.set(id, details, { size });
    return details;
  }

  /** Closes the latest open step of this name. One that was never started is made, with its name for a title. */
  private completeStep(
    id: string,
    { data, timestamp }: PackedEvent & { type: 'execution.step.completed' },
  ): void {
    const { name, ok, detail } = data;
    const row = this.sql.get<{ place: number; value: string }>(
      'SELECT place, value FROM execution_steps WHERE execution = ? AND name = ? ORDER BY open DESC, place DESC LIMIT 1',
      id,
      name,
    );
    const started = row
      ? (JSON.parse(row.value) as ExecutionStep)
      : { name, title: name, started_at: timestamp };
    const finished_at =
      Date.parse(timestamp) < Date.parse(started.started_at) ? started.started_at : timestamp;
    this.saveStep(id, row?.place ?? null, {
      ...started,
      state: ok ? 'completed' : 'failed',
      finished_at,
      detail,
    });
  }

  private saveStep(id: string, place: number | null, step: ExecutionStep): void {
    const open = Number(step.state === 'running');
    this.sql.run(
      'REPLACE INTO execution_steps VALUES (?, ?, ?, ?, ?)',
      place,
      id,
      step.name,
      open,
      JSON.stringify(step),
    );
  }
}

export function viewOf(id: string, execution: Execution, details: Detailed): ExecutionView {
  const { capability, title, state, createdAt, startedAt, finishedAt, lastSequence, runner } = execution;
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
    started_by: runner.kind === 'conversation' ? undefined : runner.actor,
    conversation: runner.kind === 'conversation' ? runner.conversation : undefined,
    ...details,
    last_sequence: lastSequence,
    event_count: lastSequence,
    events_truncated: false,
    cancellable: execution.cancellable,
    actor: actorOf(runner),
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
  if (runner.kind === 'server') return { kind: 'http' };
  return runner.mcpPeer === undefined ? { kind: 'internal' } : { kind: 'mcp', peer: runner.mcpPeer };
}
