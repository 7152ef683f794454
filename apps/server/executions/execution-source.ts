import { filter } from 'rxjs';
import type { Actor } from '../../../libs/contracts/index.js';
import type { ExecutionReadModel } from '../../../libs/executions/index.js';
import type { ProjectionSource } from '../sockets/projection-sources.js';

/** The `executions` projection. Not even the id of an execution reaches one who may not see it. */
export function executionSource(executions: ExecutionReadModel, viewer: Actor): ProjectionSource {
  const { listings } = executions;
  /** The agents' runs that were sent, since a grant can end and the viewer must then be told. */
  const shownByGrant = new Set<string>();
  return {
    changes: executions.changes.pipe(
      filter(({ id }) => shownByGrant.has(id) || listings.findFor(viewer, id) !== undefined),
    ),
    nextChange: (after) => listings.nextChange(viewer, after),
    presentValue: (id) => {
      const execution = listings.findFor(viewer, id);
      if (execution?.runner.kind === 'conversation') shownByGrant.add(id);
      else shownByGrant.delete(id);
      return Promise.resolve(execution ? executions.view(id, execution) : null);
    },
  };
}
