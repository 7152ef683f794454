import { DecklogClient } from '../../../libs/client/decklog-client.js';
import { Task } from '../../../libs/contracts/tasks/task.js';
import { resolveId } from '../ids.js';

export const TASK_ARGUMENT = ['<task>', "its id or its conversation's, or a unique start of either"] as const;

export async function findTask(client: DecklogClient, name: string): Promise<Task> {
  return client.getTask(await resolveId(client, name, 'task'));
}
