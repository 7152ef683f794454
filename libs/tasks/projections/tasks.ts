import { filter, firstValueFrom, fromEvent, merge, timer } from 'rxjs';
import type { ListChange } from '../../api/index.js';
import { status, Status } from '../../contracts/index.js';
import { WorkerKind } from '../../contracts/tasks/result.js';
import type { TaskState } from '../../contracts/tasks/task.js';
import { conversationStreams, standingAfter, type ConversationStep } from '../../conversations/index.js';
import type { Position } from '../../event-log/index.js';
import { on, Projection, ReadModel, States, StoppedStreams } from '../../event-sourcing/index.js';
import { isClaimable, nextCommandAt } from '../domain/claims.js';
import { attemptsToStop, stateOf, taskStreams, type HeldTask, type TaskEvent } from '../domain/task.js';

/** What ends a long poll that nothing else has. */
export interface Patience {
  /** In epoch milliseconds. */
  deadline: number;
  /** Aborts when the caller hangs up. */
  signal: AbortSignal;
}

@Projection({ name: 'tasks', version: 1 })
export class Tasks extends States<HeldTask | null, TaskEvent> {
  readonly decider = taskStreams;

  /** Waits for a change that leaves a task so. False if patience had run out already. */
  async nextChange(matters: (task: HeldTask) => boolean, { deadline, signal }: Patience): Promise<boolean> {
    if (signal.aborted || Date.now() >= deadline) return false;
    const changes = this.changes.pipe(filter(({ state }) => matters(state)));
    await firstValueFrom(merge(changes, timer(new Date(deadline)), fromEvent(signal, 'abort')));
    return true;
  }

  protected override hasPendingWork(task: HeldTask): boolean {
    return nextCommandAt(task) !== null || attemptsToStop(task).length > 0;
  }
}

/** False for a heartbeat or a refusal, which leave the task's view as it was. */
export function changesView(events: TaskEvent[]): boolean {
  return events.some(({ type }) => type !== 'lease-renewed' && type !== 'result-refused');
}

const RUNNING = StoppedStreams.excluding(taskStreams.category, 'id');

interface AttemptParts {
  task: string;
  execution: string;
  conversation: string | null;
}

/** The tasks in the order of submission and of change, those that a worker can claim, and their attempts' parts. */
@Projection({
  name: 'task-list',
  version: 3,
  tables: `
    CREATE TABLE tasks (
      id TEXT PRIMARY KEY, submitted INTEGER NOT NULL, changed INTEGER NOT NULL, state TEXT NOT NULL, claimable_by TEXT
    ) WITHOUT ROWID;
    CREATE INDEX tasks_by_submission ON tasks (submitted);
    CREATE INDEX tasks_by_state ON tasks (state, submitted);
    CREATE INDEX tasks_by_change ON tasks (changed);
    CREATE INDEX claimable_tasks ON tasks (claimable_by, submitted) WHERE claimable_by IS NOT NULL;
    CREATE TABLE task_attempts (
      execution TEXT PRIMARY KEY, task TEXT NOT NULL, conversation TEXT UNIQUE, hindrance TEXT
    ) WITHOUT ROWID;`,
  stopsStreams: true,
})
export class TaskList extends ReadModel<ListChange> {
  readonly reads = [
    on(taskStreams, ({ id, state: task, events, position }) => {
      if (!changesView(events)) return;
      this.sql.run(
        `INSERT INTO tasks VALUES (@id, @position, @position, @state, @claimableBy)
        ON CONFLICT DO UPDATE SET changed = @position, state = @state, claimable_by = @claimableBy`,
        { id, position, state: stateOf(task), claimableBy: isClaimable(task) ? task.spec.kind : null },
      );
      for (const { execution, conversation } of task.attempts.slice(-1))
        this.sql.run(
          'INSERT INTO task_attempts VALUES (?, ?, ?, NULL) ON CONFLICT (execution) DO UPDATE SET conversation = excluded.conversation',
          execution,
          id,
          conversation,
        );
      this.publish({ id, position });
    }),
    on(conversationStreams, (step) => {
      const select = 'SELECT task, hindrance FROM task_attempts WHERE conversation = ?';
      const attempt = this.sql.get<{ task: string; hindrance: string | null }>(select, step.id);
      if (!attempt) return;
      const hindrance = hindranceAfter(step, JSON.parse(attempt.hindrance ?? 'null') as Status | null);
      if (hindrance === attempt.hindrance) return;
      this.sql.run('UPDATE task_attempts SET hindrance = ? WHERE conversation = ?', hindrance, step.id);
      this.sql.run('UPDATE tasks SET changed = ? WHERE id = ?', step.position, attempt.task);
      this.publish({ id: attempt.task, position: step.position });
    }),
  ];

  attemptWith(part: 'execution' | 'conversation', id: string): AttemptParts | undefined {
    return this.sql.get(`SELECT task, execution, conversation FROM task_attempts WHERE ${part} = ?`, id);
  }

  /** An earlier attempt's agent comes first, since a later one cannot start until that has stopped. */
  hindranceOf({ attempts }: HeldTask): Status | undefined {
    const live = attempts.find(({ liveConversation }) => liveConversation);
    const select = 'SELECT hindrance FROM task_attempts WHERE execution = ?';
    const [json] = live ? this.sql.column<string | null>(select, live.execution) : [];
    return json ? (JSON.parse(json) as Status) : undefined;
  }

  /** Those submitted at or before a position, newest first. */
  newest(state: TaskState | undefined, from: Position, limit: number): ListChange[] {
    const sql = `SELECT id, submitted AS position FROM tasks WHERE ${state ? 'state = :state AND' : ''} submitted <= :from
      AND ${RUNNING} ORDER BY submitted DESC LIMIT :limit`;
    return this.sql.all(sql, { state, from, limit });
  }

  nextChange(after: Position): ListChange | undefined {
    return this.sql.get(
      'SELECT id, changed AS position FROM tasks WHERE changed > ? ORDER BY changed LIMIT 1',
      after,
    );
  }

  /** Oldest first. A limit of -1 is none. */
  claimable(kind: WorkerKind, limit: number): string[] {
    return this.sql.column(
      `SELECT id FROM tasks WHERE claimable_by = ? AND ${RUNNING} ORDER BY submitted LIMIT ?`,
      kind,
      limit,
    );
  }

  countClaimable(): number {
    return this.sql.column<number>('SELECT count(*) FROM tasks WHERE claimable_by IS NOT NULL')[0] ?? 0;
  }
}

/** The JSON of the conversation's status, if it holds its task up. A prompt that was lost only ends the attempt. */
function hindranceAfter(step: ConversationStep, earlier: Status | null): string | null {
  const { state, code, reason, next } = standingAfter(step).status;
  if ((state !== 'needs-you' && state !== 'uncertain') || code === 'delivery-unknown') return null;
  return JSON.stringify(status(state, earlier?.state === state ? earlier.since : step.at, reason, ...next));
}
