import { CapabilityInput, DecklogError } from '../../contracts/index.js';
import { Projection, States } from '../../event-sourcing/index.js';
import { capabilityStreams, type CapabilityEvent } from '../domain/capability.js';
import { executionStreams, type Execution, type ExecutionStreamEvent } from '../domain/execution.js';

@Projection({ name: 'execution-states', version: 1 })
export class ExecutionStates extends States<Execution | null, ExecutionStreamEvent> {
  readonly decider = executionStreams;

  override isMinor({ type }: ExecutionStreamEvent): boolean {
    return type === 'events-reported' || type === 'runner-heard';
  }

  protected override isAtRest(execution: Execution | null): boolean {
    return Boolean(execution?.finishedAt);
  }
}

@Projection({ name: 'capabilities', version: 1 })
export class Capabilities extends States<CapabilityInput | null, CapabilityEvent> {
  readonly decider = capabilityStreams;

  protected override missing(): DecklogError {
    return new DecklogError('not_found', 'No such capability is registered.');
  }
}
