import type { HttpApi } from '../../../libs/client/http/http-api.js';
import { Task } from '../../../libs/contracts/tasks/task.js';
import { resolveId } from '../ids.js';

export const TASK_ARGUMENT = ['<task>', "its id or its conversation's, or a unique start of either"] as const;

export async function findTask(client: HttpApi, name: string): Promise<Task> {
  return client.getTask(await resolveId(client, name, 'task'));
}
