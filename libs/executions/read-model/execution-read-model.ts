import { Subject, type Observable } from 'rxjs';
import type { CapabilityInput, ExecutionView } from '../../contracts/index.js';
import type { EventLog, Position } from '../../event-log/index.js';
import {
  StreamProjection,
  type ProjectedStep,
  type Projection,
  type ProjectionUpdate,
  type ReadModelDatabase,
  type ReadModelSchema,
  type StoredDecision,
} from '../../event-sourcing/index.js';
import { capabilityStreams, type CapabilityEvent } from '../capabilities/capability.js';
import { executionStreams, type ExecutionStreamEvent } from '../execution-streams.js';
import type { Execution } from '../execution.js';
import { countOf, type PackedEvent } from '../reports/packed-events.js';
import { DetailTables } from './detail-tables.js';
import { HistoryTable } from './history-table.js';
import { ListingTable } from './listing-table.js';
import { viewOf } from './view.js';

export const executionSchema: ReadModelSchema = {
  name: 'executions',
  version: 1,
  sql: ListingTable.SQL + DetailTables.SQL + HistoryTable.SQL,
};

export interface ExecutionChange {
  id: string;
  position: Position;
  /** The new events are those after this sequence, up to and including `lastSequence`. */
  after: number;
  lastSequence: number;
}

/** Holds executions with a stream of their own, and those that another projection derives and gives to `record`. */
export class ExecutionReadModel implements Projection {
  readonly listings: ListingTable;
  readonly history: HistoryTable;
  readonly streams: StreamProjection<Execution | null, ExecutionStreamEvent, void>;
  readonly capabilities: StreamProjection<CapabilityInput | null, CapabilityEvent, undefined>;
  private readonly details: DetailTables;
  private readonly published = new Subject<ExecutionChange>();
  readonly changes: Observable<ExecutionChange> = this.published;
  private recorded: ExecutionChange[] = [];

  constructor(
    log: EventLog,
    database: ReadModelDatabase,
    derive?: (step: ProjectedStep<Execution | null, ExecutionStreamEvent>) => void,
  ) {
    this.listings = new ListingTable(database);
    this.history = new HistoryTable(database);
    this.details = new DetailTables(database);
    this.capabilities = new StreamProjection(log, database, capabilityStreams, { write: () => undefined });
    this.streams = new StreamProjection(log, database, executionStreams, {
      isMinor: ({ type }) => type === 'events-reported' || type === 'runner-heard',
      write: (step) => {
        const { id, state, events, position } = step;
        derive?.(step);
        if (state)
          this.record(
            id,
            state,
            events.flatMap(({ events }) => events),
            position,
          );
      },
    });
  }

  async prepare(decisions: StoredDecision[]): Promise<ProjectionUpdate> {
    const updates = await Promise.all([
      this.streams.prepare(decisions),
      this.capabilities.prepare(decisions),
    ]);
    this.recorded = [];
    return {
      write: () => updates.forEach((update) => update.write()),
      publish: () => {
        for (const update of updates) update.publish();
        for (const change of this.recorded.sort((one, other) => one.position - other.position))
          this.published.next(change);
      },
    };
  }

  /** Only for a projection's `write`. The execution is as it stands after the events. */
  record(id: string, execution: Execution, events: PackedEvent[], position: Position): void {
    const { lastSequence } = execution;
    this.listings.write(id, execution, position);
    this.history.write(id, lastSequence, events);
    for (const event of events) this.details.write(id, event);
    const after = events.reduce((sequence, event) => sequence - countOf(event), lastSequence);
    this.recorded.push({ id, position, after, lastSequence });
  }

  /** Does not check access. An execution that is being reported on is in memory. */
  find(id: string): Execution | undefined {
    return this.streams.cached(id)?.state ?? this.listings.find(id);
  }

  view(id: string, execution: Execution): ExecutionView {
    return viewOf(id, execution, this.details.read(id));
  }
}
