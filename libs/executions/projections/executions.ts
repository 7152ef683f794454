import { CapabilityInput, DecklogError, ExecutionView } from '../../contracts/index.js';
import { conversationStreams } from '../../conversations/index.js';
import type { Position } from '../../event-log/index.js';
import { on, onEvery, Projection, ReadModel, States } from '../../event-sourcing/index.js';
import { capabilityStreams, type CapabilityEvent } from '../domain/capabilities/capability.js';
import { executionStreams, type ExecutionStreamEvent } from '../domain/execution-streams.js';
import type { Execution } from '../domain/execution.js';
import { countOf, type PackedEvent } from '../domain/reports/packed-events.js';
import { agentRunAfter } from './agent-runs.js';
import { DetailTables } from './detail-tables.js';
import { HistoryTable } from './history-table.js';
import { ListingTable } from './listing-table.js';
import { viewOf } from './view.js';

export interface ExecutionChange {
  id: string;
  position: Position;
  /** The new events are those after this sequence, up to and including `lastSequence`. */
  after: number;
  lastSequence: number;
}

@Projection({ name: 'execution-states', version: 1 })
export class ExecutionStates extends States<Execution | null, ExecutionStreamEvent> {
  readonly decider = executionStreams;

  override isMinor({ type }: ExecutionStreamEvent): boolean {
    return type === 'events-reported' || type === 'runner-heard';
  }
}

@Projection({ name: 'capabilities', version: 1 })
export class Capabilities extends States<CapabilityInput | null, CapabilityEvent> {
  readonly decider = capabilityStreams;

  protected override missing(): DecklogError {
    return new DecklogError('not_found', 'No such capability is registered.');
  }
}

/** The views and histories of executions: those with a stream of their own, and the runs of agents. */
@Projection({
  name: 'executions',
  version: 1,
  tables: ListingTable.SQL + DetailTables.SQL + HistoryTable.SQL,
  stopsStreams: true,
})
export class Executions extends ReadModel<ExecutionChange> {
  readonly listings = new ListingTable(this.sql);
  readonly history = new HistoryTable(this.sql);
  private readonly details = new DetailTables(this.sql);

  readonly reads = [
    onEvery(executionStreams, ({ id, state, events, position }) =>
      this.record(
        id,
        state,
        events.flatMap((event) => event.events),
        position,
      ),
    ),
    on(conversationStreams, (step) => {
      const { before, after } = step;
      if (before?.grants !== after.grants)
        this.listings.setObservers(
          after.id,
          after.grants.filter(
            ({ state, capabilities }) => state === 'active' && capabilities.includes('observe'),
          ),
        );
      const run = agentRunAfter(step, (id) => this.listings.find(id));
      if (run) this.record(run.id, run.execution, run.events, step.position);
    }),
  ];

  view(id: string, execution: Execution): ExecutionView {
    return viewOf(id, execution, this.details.read(id));
  }

  /** The execution is as it stands after the events. */
  private record(id: string, execution: Execution, events: PackedEvent[], position: Position): void {
    const { lastSequence } = execution;
    this.listings.write(id, execution, position);
    this.history.write(id, lastSequence, events);
    for (const event of events) this.details.write(id, event);
    const after = events.reduce((sequence, event) => sequence - countOf(event), lastSequence);
    this.publish({ id, position, after, lastSequence });
  }
}
