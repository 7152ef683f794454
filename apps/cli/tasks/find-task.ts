import { DecklogClient } from '../../../libs/client/decklog-client.js';
import { allItems } from '../../../libs/client/http/paging.js';
import { DecklogError } from '../../../libs/contracts/errors.js';
import { Task } from '../../../libs/contracts/tasks/task.js';
import { onlyMatch } from '../connection.js';

const WHOLE_ID_LENGTH = 26;

export const TASK_ARGUMENT = ['<task>', 'its id, or a unique start of it'] as const;

export async function findTask(client: DecklogClient, name: string): Promise<Task> {
  // An unset shell variable must not name whichever task happens to be the only one.
  if (name === '')
    throw new DecklogError('invalid_input', 'The id of the task is empty.', 'See "decklog task list".');
  const start = name.toUpperCase();
  if (start.length >= WHOLE_ID_LENGTH) return client.getTask(start);
  const tasks = await allItems((cursor) => client.listTasks({ cursor }));
  const matches = tasks.filter(({ id }) => id.startsWith(start));
  return onlyMatch(matches, ({ id }) => id, `No task starts with "${name}".`, 'task list');
}
