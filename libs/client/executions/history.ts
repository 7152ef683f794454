import { EXECUTION_PROTOCOL } from '../../contracts/executions/protocol.js';
import type { ExecutionEvent, HistoryPart, TimedEvent } from '../../contracts/index.js';

export function numbered(id: string, sequence: number, event: TimedEvent): ExecutionEvent {
  const envelope = {
    schema_version: EXECUTION_PROTOCOL,
    event_id: `${id}#${sequence}`,
    execution_id: id,
    sequence,
  };
  return Object.assign(envelope, event);
}

/** Those of a part's events that follow a sequence. */
export function unpack(
  id: string,
  { events: packed, first_sequence }: HistoryPart,
  after: number,
): ExecutionEvent[] {
  const events: ExecutionEvent[] = [];
  const add = (event: TimedEvent): number => events.push(numbered(id, first_sequence + events.length, event));
  for (const event of packed) {
    if (event.type !== 'execution.log') add(event);
    else {
      const { type, timestamp, stream, lines } = event;
      for (const message of lines) add({ type, timestamp, data: { stream, message } });
    }
  }
  return events.slice(Math.max(0, after + 1 - first_sequence));
}
