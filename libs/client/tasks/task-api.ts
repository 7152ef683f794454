import type { Submission, Task, TaskPage, TaskState } from '../../contracts/tasks/index.js';
import { AttentionApi } from '../attention/attention-api.js';
import { callForJson } from '../http/transport.js';

export interface TaskQuery {
  state?: TaskState;
  cursor?: string | null;
  limit?: number;
}

/** The task routes that a submitter uses. Those of a worker are in `WorkerApi`. */
export class TaskApi extends AttentionApi {
  /** With the same `idempotencyKey`, a repeat gives the task that the first call made. */
  submitTask(submission: Submission, { idempotencyKey }: { idempotencyKey?: string } = {}): Promise<Task> {
    const headers = idempotencyKey === undefined ? undefined : { 'idempotency-key': idempotencyKey };
    return callForJson(this.options, { method: 'POST', path: ['tasks'], body: submission, headers });
  }

  /** Newest first. */
  listTasks(query: TaskQuery = {}): Promise<TaskPage> {
    return callForJson(this.options, { path: ['tasks'], query: { ...query } });
  }

  getTask(task: string): Promise<Task> {
    return callForJson(this.options, { path: ['tasks', task] });
  }

  /** A running task is `cancelled` only once its attempt has ended. */
  cancelTask(task: string): Promise<Task> {
    return callForJson(this.options, { method: 'POST', path: ['tasks', task, 'cancel'], body: {} });
  }
}
