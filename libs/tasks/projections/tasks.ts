import { filter, firstValueFrom, fromEvent, merge, timer } from 'rxjs';
import type { ListChange } from '../../api/index.js';
import { status, Status } from '../../contracts/index.js';
import { WorkerKind } from '../../contracts/tasks/result.js';
import { TaskSpec, type TaskState } from '../../contracts/tasks/task.js';
import { conversationStreams, standingAfter, type ConversationStep } from '../../conversations/index.js';
import type { Position } from '../../event-log/index.js';
import { on, Projection, ReadModel, States, StoppedStreams } from '../../event-sourcing/index.js';
import { isClaimable, nextCommandAt } from '../domain/claims.js';
import { taskStreams, type TaskEvent } from '../domain/decider.js';
import { awaitsLanding, movesLanding } from '../domain/landing.js';
import { isInOrder } from '../domain/submissions.js';
import { attemptsToStop, runningAttempt, stateOf, type HeldTask } from '../domain/task.js';

/** What ends a long poll that nothing else has. */
export interface Patience {
  /** In epoch milliseconds. */
  deadline: number;
  /** Aborts when the caller hangs up. */
  signal: AbortSignal;
}

@Projection({ name: 'tasks', version: 2 })
export class Tasks extends States<HeldTask | null, TaskEvent> {
  readonly decider = taskStreams;

  /** Waits for a change that leaves a task so. False if patience had run out already. */
  async nextChange(matters: (task: HeldTask) => boolean, { deadline, signal }: Patience): Promise<boolean> {
    if (signal.aborted || Date.now() >= deadline) return false;
    const changes = this.changes.pipe(filter(({ state }) => matters(state)));
    await firstValueFrom(merge(changes, timer(new Date(deadline)), fromEvent(signal, 'abort')));
    return true;
  }

  protected override isAtRest(task: HeldTask | null): boolean {
    return task !== null && task.ending !== null && !this.hasPendingWork(task);
  }

  protected override hasPendingWork(task: HeldTask): boolean {
    return (
      nextCommandAt(task) !== null ||
      attemptsToStop(task).length > 0 ||
      isInOrder(task) ||
      awaitsLanding(task)
    );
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
  version: 4,
  tables: `
    CREATE TABLE tasks (
      id TEXT PRIMARY KEY, submitted INTEGER NOT NULL, changed INTEGER NOT NULL, state TEXT NOT NULL, claimable_by TEXT,
      ended_at TEXT, folder TEXT, holds_folder INTEGER NOT NULL
    ) WITHOUT ROWID;
    CREATE INDEX tasks_by_submission ON tasks (submitted);
    CREATE INDEX tasks_by_state ON tasks (state, submitted);
    CREATE INDEX tasks_by_change ON tasks (changed);
    CREATE INDEX claimable_tasks ON tasks (claimable_by, submitted) WHERE claimable_by IS NOT NULL;
    CREATE INDEX tasks_for_folder ON tasks (folder, submitted) WHERE claimable_by IS NOT NULL;
    CREATE INDEX tasks_in_folder ON tasks (folder) WHERE holds_folder;
    CREATE TABLE task_attempts (execution TEXT PRIMARY KEY, task TEXT NOT NULL, conversation TEXT, hindrance TEXT);
    CREATE INDEX task_attempts_by_conversation ON task_attempts (conversation);`,
  stopsStreams: true,
})
export class TaskList extends ReadModel<ListChange> {
  readonly reads = [
    on(taskStreams, ({ id, state: task, events, position }) => {
      if (!changesView(events)) return;
      this.sql.run(
        `INSERT INTO tasks VALUES (@id, @position, @position, @state, @claimableBy, @endedAt, @folder, @holds)
        ON CONFLICT DO UPDATE SET
          changed = @position, state = @state, claimable_by = @claimableBy, ended_at = @endedAt, holds_folder = @holds`,
        {
          ...{ id, position, state: stateOf(task), claimableBy: isClaimable(task) ? task.spec.kind : null },
          endedAt: task.ending && task.endedAt,
          folder: sharedFolderOf(task.spec),
          holds: Number(runningAttempt(task) !== undefined || attemptsToStop(task).length > 0),
        },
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
      const select = 'SELECT task, hindrance FROM task_attempts WHERE conversation = ? ORDER BY rowid DESC';
      const attempt = this.sql.get<{ task: string; hindrance: string | null }>(select, step.id);
      if (!attempt) return;
      const hindrance = hindranceAfter(step, JSON.parse(attempt.hindrance ?? 'null') as Status | null);
      if (hindrance === attempt.hindrance && !movesLanding(step)) return;
      this.sql.run('UPDATE task_attempts SET hindrance = ? WHERE conversation = ?', hindrance, step.id);
      this.sql.run('UPDATE tasks SET changed = ? WHERE id = ?', step.position, attempt.task);
      this.publish({ id: attempt.task, position: step.position });
    }),
  ];

  attemptWith(part: 'execution' | 'conversation', id: string): AttemptParts | undefined {
    const select = `SELECT task, execution, conversation FROM task_attempts WHERE ${part} = ? ORDER BY rowid DESC`;
    return this.sql.get(select, id);
  }

  /** Another task whose agent works in the folder that this one needs for itself. */
  rivalOf({ id, spec }: HeldTask): string | undefined {
    const select = `SELECT id FROM tasks WHERE holds_folder AND folder = ? AND id != ? AND ${RUNNING}`;
    return this.sql.column<string>(select, sharedFolderOf(spec), id)[0];
  }

  /** An earlier attempt's agent comes first, since a later one cannot start until that has stopped. */
  hindranceOf(task: HeldTask): Status | undefined {
    const rival = isClaimable(task) && this.rivalOf(task);
    if (rival)
      return status(
        'queued',
        task.submittedAt,
        `It waits for task ${rival}, which works in the same folder.`,
      );
    const live = task.attempts.find(({ liveConversation }) => liveConversation);
    const select = 'SELECT hindrance FROM task_attempts WHERE execution = ?';
    const [json] = live ? this.sql.column<string | null>(select, live.execution) : [];
    return json ? (JSON.parse(json) as Status) : undefined;
  }

  /** Those submitted at or before a position, newest first. */
  newest(
    { state, since }: { state?: TaskState; since?: string },
    from: Position,
    limit: number,
  ): ListChange[] {
    const sql = `SELECT id, submitted AS position FROM tasks WHERE ${state ? 'state = :state AND' : ''} submitted <= :from
      AND coalesce(ended_at >= :since, TRUE) AND ${RUNNING} ORDER BY submitted DESC LIMIT :limit`;
    return this.sql.all(sql, { state, since: since ?? null, from, limit });
  }

  nextChange(after: Position): ListChange | undefined {
    return this.sql.get(
      'SELECT id, changed AS position FROM tasks WHERE changed > ? ORDER BY changed LIMIT 1',
      after,
    );
  }

  /** Oldest first, and for a shared folder only the next, once that is free. A limit of -1 is none. */
  claimable(kind: WorkerKind, limit: number): string[] {
    return this.sql.column(
      `SELECT id FROM tasks AS task WHERE claimable_by = ? AND ${RUNNING} AND (folder IS NULL OR (
        NOT EXISTS (SELECT 1 FROM tasks WHERE holds_folder AND folder = task.folder AND ${RUNNING})
        AND NOT EXISTS (
          SELECT 1 FROM tasks WHERE claimable_by IS NOT NULL AND folder = task.folder AND submitted < task.submitted AND ${RUNNING}
        )
      )) ORDER BY submitted LIMIT ?`,
      kind,
      limit,
    );
  }

  countClaimable(): number {
    return this.sql.column<number>('SELECT count(*) FROM tasks WHERE claimable_by IS NOT NULL')[0] ?? 0;
  }
}

function sharedFolderOf({ kind, isolation, workspace }: TaskSpec): string | null {
  return kind === 'cli' && isolation === 'shared' ? workspace : null;
}

/** The JSON of the conversation's status, if it holds its task up. A prompt that was lost only ends the attempt. */
function hindranceAfter(step: ConversationStep, earlier: Status | null): string | null {
  const { state, code, reason, next } = standingAfter(step).status;
  if ((state !== 'needs-you' && state !== 'uncertain') || code === 'delivery-unknown') return null;
  return JSON.stringify(status(state, earlier?.state === state ? earlier.since : step.at, reason, ...next));
}
