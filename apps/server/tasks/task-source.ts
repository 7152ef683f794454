import { filter } from 'rxjs';
import { DecklogError, type Role } from '../../../libs/contracts/index.js';
import { viewOf, type TaskReadModel } from '../../../libs/tasks/index.js';
import type { ProjectionSource } from '../sockets/projection-sources.js';
import { TASK_READERS } from './task-roles.js';

/** The `tasks` projection of `/ws`. */
export function taskSource(tasks: TaskReadModel, role: Role): ProjectionSource {
  if (!TASK_READERS.includes(role))
    throw new DecklogError('forbidden', `Tasks are for these roles: ${TASK_READERS.join(', ')}.`);
  return {
    changes: tasks.projection.changes.pipe(filter(({ shows }) => shows)),
    nextChange: (after) => tasks.nextChange(after),
    presentValue(id) {
      const task = tasks.latest(id);
      return Promise.resolve(task ? viewOf(task) : null);
    },
  };
}
