import { DecklogError, type TimedEvent } from '../../contracts/index.js';
import type { CleanReport } from './clean-report.js';
import {
  evolve,
  noteHeartbeat,
  stateAfter,
  type Execution,
  type ExecutionSpec,
  type ExecutionStreamEvent,
  type Runner,
} from './execution.js';
import { countOf, pack } from './packed-events.js';

/** More than all of a line's JSON but its text. */
const LINE_FIELDS_BYTES = 128;

export interface Receipt {
  report: CleanReport;
  runner: Runner;
  /** What the first report needs beyond its body. */
  terms: Pick<ExecutionSpec, 'repository' | 'silenceSeconds'>;
  /** How many bytes of JSON one append has room for. */
  room: number;
}

export function takeReport(known: Execution | null, receipt: Receipt, at: string): ExecutionStreamEvent[] {
  const { report, runner, room } = receipt;
  if (known) {
    requireRunner(known, runner);
    const { taken, tooLarge } = takeEvents(known, report, room);
    if (taken.length > 0) return taken;
    if (tooLarge) throw tooLarge;
    return noteHeartbeat(known, at);
  }
  const opening = open(receipt, at);
  const bytes = sizeOf(opening);
  if (bytes > room) throw overLimit('The input', bytes, room);
  return [opening, ...takeEvents(evolve(null, opening, at), report, room - bytes).taken];
}

export function appliedBy(decided: ExecutionStreamEvent[]): number {
  const reported = decided.flatMap(({ type, events }) => (type === 'events-reported' ? events : []));
  return reported.reduce((sum, event) => sum + countOf(event), 0);
}

export function addsOnlyLines(decided: ExecutionStreamEvent[]): boolean {
  return (
    decided.length > 0 && decided.every(({ events }) => events.every(({ type }) => type === 'execution.log'))
  );
}

export function requireRunner({ runner: own }: Execution, runner: Runner): void {
  if (own.kind === 'server' && runner.kind === 'server') return;
  const refusal = (why: string): DecklogError => new DecklogError('refused', why, 'Report under a new id.');
  if (own.kind !== 'reporter' || runner.kind !== 'reporter')
    throw refusal('Decklog runs this execution itself, and takes no reports on it.');
  if (own.actor !== runner.actor || own.pid !== runner.pid)
    throw refusal('This execution belongs to another actor or process.');
}

function open({ report, runner, terms }: Receipt, at: string): ExecutionStreamEvent {
  const { capability, title, input, cancellable, events } = report;
  const timestamp = events[0]?.event.timestamp ?? at;
  return {
    type: 'execution-opened',
    charter: { capability, title, cancellable, runner, ...terms },
    events: [{ type: 'execution.created', data: { capability, title, input }, timestamp }],
  };
}

/** Takes events in order up to a gap, or until the append is full. The reporter sends the rest again. */
function takeEvents(
  execution: Execution,
  report: CleanReport,
  room: number,
): { taken: ExecutionStreamEvent[]; tooLarge?: DecklogError } {
  let { through, state } = execution;
  const mayOverflow = report.events.reduce((sum, { event }) => sum + mostBytesOf(event), 0) > room;
  let bytes = 0;
  const applied: TimedEvent[] = [];
  const setAside: TimedEvent[] = [];
  for (const { sequence, event } of report.events) {
    if (sequence <= through) continue;
    if (sequence > through + 1) break;
    // Packing only makes events smaller.
    if (mayOverflow) bytes += sizeOf(event) + 1;
    if (bytes > room && through === execution.through)
      return { taken: [], tooLarge: overLimit(`Event ${sequence}`, bytes, room) };
    if (bytes > room) break;

    through = sequence;
    if (event.type === 'execution.created') continue;
    const next = stateAfter(state, event.type);
    (next ? applied : setAside).push(event);
    state = next ?? state;
  }
  if (through === execution.through) return { taken: [] };
  return { taken: [{ type: 'events-reported', events: pack(applied), setAside: pack(setAside), through }] };
}

/** Spares a line being serialised. JSON takes at most six bytes for a code unit. */
function mostBytesOf(event: TimedEvent): number {
  return event.type === 'execution.log'
    ? LINE_FIELDS_BYTES + 6 * event.data.message.length
    : sizeOf(event) + 1;
}

function sizeOf(value: object): number {
  return Buffer.byteLength(JSON.stringify(value));
}

function overLimit(subject: string, bytes: number, room: number): DecklogError {
  return new DecklogError(
    'too_large',
    `${subject} takes ${bytes} bytes, and one write holds ${room}. Nothing of this report was stored.`,
    'Send a smaller value in its place, such as {"withheld":"too_large"}.',
  );
}
