import { Injectable } from '@nestjs/common';
import {
  requireExecutionId,
  type Actor,
  type ExecutionHistory,
  type ExecutionList,
  type ExecutionView,
} from '../../../libs/contracts/index.js';
import { decodeCursor, encodeCursor } from '../../../libs/event-sourcing/index.js';
import { noSuchExecution, type Execution, type ListFilter } from '../../../libs/executions/index.js';
import { ReadModels } from '../storage/read-models.js';

/** Views can be large. A page closes with the one that takes it past this much JSON. */
const MAX_PAGE_CHARACTERS = 8 * 1024 * 1024;

@Injectable()
export class ExecutionQueries {
  constructor(private readonly readModels: ReadModels) {}

  require(viewer: Actor, id: string): Execution {
    this.readModels.executions.streams.requireRunning(requireExecutionId(id));
    const execution = this.readModels.executions.listings.findFor(viewer, id);
    if (!execution) throw noSuchExecution();
    return execution;
  }

  view(viewer: Actor, id: string): ExecutionView {
    return this.readModels.executions.view(id, this.require(viewer, id));
  }

  /** The JSON of an `ExecutionHistory`. */
  history(viewer: Actor, id: string, after: number, limit: number): string {
    const { state, lastSequence } = this.require(viewer, id);
    const events = this.readModels.executions.history.read(id, after, limit);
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
    filter: ListFilter,
    cursor: string,
    limit: number,
  ): Omit<ExecutionList, 'live_channels'> {
    const { executions } = this.readModels;
    const owner = { actor: viewer.id, purpose: 'executions', stream: '$all' };
    const from = cursor ? decodeCursor(cursor, owner, 0).offset : Number.MAX_SAFE_INTEGER;
    const rows = executions.listings.page(viewer, filter, from, limit + 1);
    const views: ExecutionView[] = [];
    let characters = 0;
    for (const { id, execution } of rows.slice(0, limit)) {
      views.push(executions.view(id, execution));
      characters += JSON.stringify(views.at(-1)).length;
      if (characters > MAX_PAGE_CHARACTERS) break;
    }
    const next = rows[views.length];
    const counts = executions.listings.counts(viewer);
    return {
      count: views.length,
      remembered: Object.values(counts).reduce((sum, count) => sum + count, 0),
      active: (counts.running ?? 0) + (counts.cancelling ?? 0),
      queued: counts.queued ?? 0,
      executions: views,
      nextCursor: next ? encodeCursor(owner, { snapshot: 0, offset: next.listedAt }) : null,
    };
  }
}
