import { filter, firstValueFrom, fromEvent, merge, timer } from 'rxjs';
import type { ListChange } from '../../api/index.js';
import { WorkerKind } from '../../contracts/tasks/result.js';
import type { TaskState } from '../../contracts/tasks/task.js';
import { conversationStreams, type Conversation } from '../../conversations/index.js';
import type { Position } from '../../event-log/index.js';
import { on, Projection, ReadModel, States, StoppedStreams } from '../../event-sourcing/index.js';
import { isClaimable, nextCommandAt } from '../domain/claims.js';
import { attemptsToStop, stateOf, taskStreams, type HeldTask, type TaskEvent } from '../domain/task.js';
import type { Hindrance } from '../domain/view.js';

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
  version: 2,
  tables: `
    CREATE TABLE tasks (
      id TEXT PRIMARY KEY, submitted INTEGER NOT NULL, changed INTEGER NOT NULL, state TEXT NOT NULL, claimable_by TEXT
    ) WITHOUT ROWID;
    CREATE INDEX tasks_by_submission ON tasks (submitted);
    CREATE INDEX tasks_by_state ON tasks (state, submitted);
    CREATE INDEX tasks_by_change ON tasks (changed);
    CREATE INDEX claimable_tasks ON tasks (claimable_by, submitted) WHERE claimable_by IS NOT NULL;
    CREATE TABLE task_attempts (
      execution TEXT PRIMARY KEY, task TEXT NOT NULL, conversation TEXT UNIQUE, hindrance TEXT, since TEXT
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
          'INSERT INTO task_attempts VALUES (?, ?, ?, NULL, NULL) ON CONFLICT (execution) DO UPDATE SET conversation = excluded.conversation',
          execution,
          id,
          conversation,
        );
      this.publish({ id, position });
    }),
    on(conversationStreams, ({ id: conversation, before, state, at, position }) => {
      const hindrance = hindranceIn(state);
      if (hindrance === hindranceIn(before)) return;
      const hinder =
        'UPDATE task_attempts SET hindrance = ?, since = ? WHERE conversation = ? RETURNING task';
      for (const id of this.sql.column<string>(hinder, hindrance, at, conversation)) {
        this.sql.run('UPDATE tasks SET changed = ? WHERE id = ?', position, id);
        this.publish({ id, position });
      }
    }),
  ];

  attemptWith(part: 'execution' | 'conversation', id: string): AttemptParts | undefined {
    return this.sql.get(`SELECT task, execution, conversation FROM task_attempts WHERE ${part} = ?`, id);
  }

  /** An earlier attempt's agent comes first, since a later one cannot start until that has stopped. */
  hindranceOf({ attempts }: HeldTask): Hindrance | undefined {
    const live = attempts.find(({ liveConversation }) => liveConversation);
    const select =
      'SELECT hindrance AS state, since FROM task_attempts WHERE execution = ? AND hindrance NOT NULL';
    return live && this.sql.get(select, live.execution);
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

function hindranceIn(conversation: Conversation | null): Hindrance['state'] | null {
  if (conversation?.binding.state === 'uncertain') return 'uncertain';
  return conversation?.questions.some(({ state }) => state === 'shown') ? 'needs-you' : null;
}
