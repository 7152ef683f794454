import type { Statement } from 'better-sqlite3';
import type { TaskState, WorkerKind } from '../../contracts/tasks/index.js';
import type { EventLog, Position } from '../../event-log/index.js';
import {
  StoppedStreams,
  StreamProjection,
  type ProjectedStep,
  type ReadModelDatabase,
  type ReadModelSchema,
} from '../../event-sourcing/index.js';
import { isClaimable } from '../claims/claims.js';
import { nextCommandAt } from '../claims/duties.js';
import { taskStreams, type TaskEvent } from '../task-events.js';
import { attemptsToStop, stateOf, type HeldTask } from '../task.js';

export const taskSchema: ReadModelSchema = {
  name: 'tasks',
  version: 2,
  sql: `
    CREATE TABLE tasks (
      id TEXT PRIMARY KEY, submitted INTEGER NOT NULL, changed INTEGER NOT NULL,
      state TEXT NOT NULL, claimable_by TEXT, wakeful INTEGER NOT NULL
    ) WITHOUT ROWID;
    CREATE INDEX tasks_by_submission ON tasks (submitted);
    CREATE INDEX tasks_by_state ON tasks (state, submitted);
    CREATE INDEX tasks_by_change ON tasks (changed);
    CREATE INDEX claimable_tasks ON tasks (claimable_by, submitted) WHERE claimable_by IS NOT NULL;
    CREATE INDEX wakeful_tasks ON tasks (id) WHERE wakeful;`,
};

export interface TaskPlace {
  id: string;
  position: Position;
}

export interface TaskChange extends TaskPlace {
  task: HeldTask;
  /** False for a heartbeat or a refusal, which leave the task's view as it was. */
  shows: boolean;
}

/** A decision that shows, given to another read model in the transaction that writes it. */
export interface TaskStep {
  task: HeldTask;
  events: TaskEvent[];
  position: Position;
  at: string;
}

interface Row extends TaskPlace {
  state: TaskState;
  claimableBy: WorkerKind | null;
  wakeful: number;
}

export class TaskReadModel {
  readonly projection: StreamProjection<HeldTask | null, TaskEvent, TaskChange>;
  private readonly upsert: Statement<[Row]>;
  private readonly selectNewest: Statement<[Position, number], TaskPlace>;
  private readonly selectNewestIn: Statement<[TaskState, Position, number], TaskPlace>;
  private readonly selectChange: Statement<[Position], TaskPlace>;
  private readonly selectClaimable: Statement<[WorkerKind, number], string>;
  private readonly selectClaimableCount: Statement<[], number>;
  private readonly selectWakeful: Statement<[], string>;

  constructor(
    log: EventLog,
    database: ReadModelDatabase,
    private readonly derive?: (step: TaskStep) => void,
  ) {
    const running = StoppedStreams.excluding(taskStreams.category, 'id');
    const newest = (condition: string): string =>
      `SELECT id, submitted AS position FROM tasks WHERE ${condition} AND ${running} ORDER BY submitted DESC LIMIT ?`;
    this.upsert = database.prepare(`
      INSERT INTO tasks VALUES (@id, @position, @position, @state, @claimableBy, @wakeful)
      ON CONFLICT DO UPDATE SET changed = @position, state = @state, claimable_by = @claimableBy, wakeful = @wakeful`);
    this.selectNewest = database.prepare(newest('submitted <= ?'));
    this.selectNewestIn = database.prepare(newest('state = ? AND submitted <= ?'));
    this.selectChange = database.prepare(
      'SELECT id, changed AS position FROM tasks WHERE changed > ? ORDER BY changed LIMIT 1',
    );
    this.selectClaimable = database
      .prepare<[WorkerKind, number], string>(
        `SELECT id FROM tasks WHERE claimable_by = ? AND ${running} ORDER BY submitted LIMIT ?`,
      )
      .pluck();
    this.selectClaimableCount = database
      .prepare<[], number>('SELECT count(*) FROM tasks WHERE claimable_by IS NOT NULL')
      .pluck();
    this.selectWakeful = database.prepare<[], string>('SELECT id FROM tasks WHERE wakeful').pluck();
    this.projection = new StreamProjection(log, database, taskStreams, { write: (step) => this.write(step) });
  }

  latest(id: string): HeldTask | undefined {
    return this.projection.latest(id)?.state ?? undefined;
  }

  /** Those submitted at or before a position, newest first. */
  newest(state: TaskState | undefined, from: Position, limit: number): TaskPlace[] {
    return state ? this.selectNewestIn.all(state, from, limit) : this.selectNewest.all(from, limit);
  }

  nextChange(after: Position): TaskPlace | undefined {
    return this.selectChange.get(after);
  }

  /** Oldest first. */
  claimable(kind: WorkerKind, limit: number): string[] {
    return this.selectClaimable.all(kind, limit);
  }

  countClaimable(): number {
    return this.selectClaimableCount.get() ?? 0;
  }

  /** Those for which a server that starts has a timer to set, or something to stop. */
  wakeful(): string[] {
    return this.selectWakeful.all();
  }

  private write({
    id,
    state: task,
    events,
    position,
    at,
  }: ProjectedStep<HeldTask | null, TaskEvent>): TaskChange {
    if (!task) throw new Error(`The stream of task ${id} does not begin with its submission.`);
    const shows = events.some(({ type }) => type !== 'lease-renewed' && type !== 'result-refused');
    if (shows) {
      this.upsert.run({
        id,
        position,
        state: stateOf(task),
        claimableBy: isClaimable(task) ? task.spec.kind : null,
        wakeful: Number(nextCommandAt(task) !== null || attemptsToStop(task).length > 0),
      });
      this.derive?.({ task, events, position, at });
    }
    return { id, position, task, shows };
  }
}
