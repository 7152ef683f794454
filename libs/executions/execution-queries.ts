import { Injectable } from '@nestjs/common';
import { filter } from 'rxjs';
import type { ProjectionSource } from '../api/index.js';
import {
  MAX_LISTED_EXECUTIONS,
  requireExecutionId,
  type Actor,
  type ExecutionHistory,
  type ExecutionList,
  type ExecutionView,
} from '../contracts/index.js';
import type { QueryOf } from '../contracts/routes/index.js';
import { listCursor } from '../event-sourcing/index.js';
import { noSuchExecution, type Execution } from './domain/execution.js';
import { Executions, ExecutionStates } from './projections/executions.js';

/** Views can be large. A page closes with the one that takes it past this much JSON. */
const MAX_PAGE_CHARACTERS = 8 * 1024 * 1024;

@Injectable()
export class ExecutionQueries {
  constructor(
    private readonly states: ExecutionStates,
    private readonly executions: Executions,
  ) {}

  require(viewer: Actor, id: string): Execution {
    this.states.requireRunning(requireExecutionId(id));
    const execution = this.executions.listings.findFor(viewer, id);
    if (!execution) throw noSuchExecution();
    return execution;
  }

  view(viewer: Actor, id: string): ExecutionView {
    return this.executions.view(id, this.require(viewer, id));
  }

  /** The JSON of an `ExecutionHistory`. */
  history(viewer: Actor, id: string, after: number, limit: number): string {
    const { state, lastSequence } = this.require(viewer, id);
    const events = this.executions.history.read(id, after, limit);
    const last_sequence = events.length > 0 ? after + events.length : Math.max(after, lastSequence);
    const rest: Omit<ExecutionHistory, 'events'> = {
      execution_id: id,
      state,
      last_sequence,
      more: last_sequence < lastSequence,
      truncated: false,
    };
    // `join` would copy the whole page once more.
    const listed = events.reduce((json, event) => (json ? `${json},${event}` : event), '');
    return `${JSON.stringify(rest).slice(0, -1)},"events":[${listed}]}`;
  }

  list(
    viewer: Actor,
    { cursor, limit: wanted = Infinity, ...filter }: QueryOf<'GET executions'>,
  ): Omit<ExecutionList, 'live_channels'> {
    const { executions } = this;
    const limit = Math.min(wanted, MAX_LISTED_EXECUTIONS);
    const { from, next } = listCursor(viewer.id, 'executions', cursor);
    const rows = executions.listings.page(viewer, filter, from, limit + 1);
    const views: ExecutionView[] = [];
    let characters = 0;
    for (const { id, execution } of rows.slice(0, limit)) {
      views.push(executions.view(id, execution));
      characters += JSON.stringify(views.at(-1)).length;
      if (characters > MAX_PAGE_CHARACTERS) break;
    }

    const counts = executions.listings.counts(viewer);
    return {
      count: views.length,
      remembered: Object.values(counts).reduce((sum, count) => sum + count, 0),
      active: (counts.running ?? 0) + (counts.cancelling ?? 0),
      queued: counts.queued ?? 0,
      executions: views,
      nextCursor: next(rows[views.length]?.listedAt),
    };
  }

  /** The `executions` of `/ws`. Not even the id of an execution reaches one who may not see it. */
  source(viewer: Actor): ProjectionSource {
    const { listings, changes } = this.executions;
    /** The agents' runs that were sent, since a grant can end and the viewer must then be told. */
    const shownByGrant = new Set<string>();
    return {
      changes: changes.pipe(
        filter(({ id }) => shownByGrant.has(id) || listings.findFor(viewer, id) !== undefined),
      ),
      nextChange: (after) => listings.nextChange(viewer, after),
      presentValue: (id) => {
        const execution = listings.findFor(viewer, id);
        if (execution?.runner.kind === 'conversation') shownByGrant.add(id);
        else shownByGrant.delete(id);
        return execution ? this.executions.view(id, execution) : null;
      },
    };
  }
}
