// A replay is mostly lines. Putting their JSON together as text takes half as long as building and serialising objects.
import { EXECUTION_PROTOCOL } from '../../contracts/index.js';
import type { PackedEvent } from '../domain/reports/packed-events.js';

// eslint-disable-next-line no-control-regex -- JSON escapes these.
const NEEDS_ESCAPING = /["\\\x00-\x1f\ud800-\udfff]/;

/** For each event that these stand for, its `type`, `timestamp` and `data`, as JSON without the braces. */
export function bodiesOf(events: PackedEvent[]): string[] {
  const bodies: string[] = [];
  for (const event of events) {
    if (event.type !== 'execution.log') {
      bodies.push(JSON.stringify(event).slice(1, -1));
      continue;
    }
    const heading = `"type":"execution.log","timestamp":${quoted(event.timestamp)},"data":{"stream":${quoted(event.stream)}`;
    for (const line of event.lines) bodies.push(`${heading},"message":${quoted(line)}}`);
  }
  return bodies;
}

/** An execution's id needs no escaping. */
export function eventJson(id: string, sequence: number, body: string): string {
  return `{"schema_version":"${EXECUTION_PROTOCOL}","event_id":"${id}#${sequence}","execution_id":"${id}","sequence":${sequence},${body}}`;
}

function quoted(text: string): string {
  return NEEDS_ESCAPING.test(text) ? JSON.stringify(text) : `"${text}"`;
}
