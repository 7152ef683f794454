import type { LogStream, TimedEvent } from '../../contracts/index.js';

/** How events are stored. Lines that came together on one stream share all but their text. */
export type PackedEvent =
  | Exclude<TimedEvent, { type: 'execution.log' }>
  | { type: 'execution.log'; timestamp: string; stream: LogStream; lines: string[] };

export function pack(events: TimedEvent[]): PackedEvent[] {
  const packed: PackedEvent[] = [];
  for (const event of events) {
    if (event.type !== 'execution.log') {
      packed.push(event);
      continue;
    }
    const { type, timestamp, data } = event;
    const last = packed.at(-1);
    if (last?.type === type && last.timestamp === timestamp && last.stream === data.stream)
      last.lines.push(data.message);
    // In key order, which is quicker to hash.
    else packed.push({ lines: [data.message], stream: data.stream, timestamp, type });
  }
  return packed;
}

export function countOf(event: PackedEvent): number {
  return event.type === 'execution.log' ? event.lines.length : 1;
}
