import {
  DecklogError,
  MAX_REPORT_EVENTS,
  plainLine,
  plainLines,
  requireExecutionId,
  sanitiseLine,
  sanitiseParagraph,
  type EventBody,
  type ExecutionEvent,
  type ReportInput,
  type TimedEvent,
} from '../../contracts/index.js';
import { mapStrings, redact, type Redaction } from './capability.js';
import {
  countOf,
  evolve,
  noteHeartbeat,
  pack,
  stateAfter,
  type Execution,
  type ExecutionSpec,
  type ExecutionStreamEvent,
  type Runner,
} from './execution.js';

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

const DATE_TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,9})?(Z|[+-]\d\d:\d\d)$/;

/** A report that is fit to store: redacted, sanitised, and with no field but those of the contract. */
export interface CleanReport {
  capability: string;
  title: string;
  input: unknown;
  cancellable: boolean;
  events: { sequence: number; event: TimedEvent }[];
}

export function cleanReport(
  report: ReportInput,
  inputSchema: object | undefined,
  receivedAt: string,
): CleanReport {
  const { id, events = [], cancellable = false } = report;
  requireExecutionId(id);
  if (events.length > MAX_REPORT_EVENTS) {
    const message = `A report takes at most ${MAX_REPORT_EVENTS} events, and this has ${events.length}.`;
    throw new DecklogError('invalid_input', message, 'Send the rest in the next report.');
  }
  const stranger = events.findIndex(({ execution_id }) => execution_id !== id);
  if (stranger >= 0)
    throw new DecklogError('invalid_input', `report.events.${stranger}.execution_id is not the report's id.`);

  const { input, mask } = redact(report.input ?? null, inputSchema);
  return {
    capability: sanitiseLine(report.capability),
    title: sanitiseLine(mask(report.title)),
    input,
    cancellable,
    events: events.map((event) => ({
      sequence: event.sequence,
      event: Object.assign(cleanBody(event, mask), { timestamp: inUtc(event.timestamp) ?? receivedAt }),
    })),
  };
}

function inUtc(timestamp: string): string | undefined {
  const time = DATE_TIME.test(timestamp) ? Date.parse(timestamp) : NaN;
  if (Number.isNaN(time)) return undefined;
  return timestamp.endsWith('Z') ? timestamp : new Date(time).toISOString();
}

function cleanBody(event: ExecutionEvent, mask: Redaction): EventBody {
  // Masked twice, since dropping an escape can put a secret together again: `grep --color` marks part of one.
  const line = (text: string): string => sanitiseLine(mask(plainLine(mask(text))));
  const paragraph = (text: string): string => sanitiseParagraph(mask(plainLines(mask(text))));
  const { type } = event;
  switch (type) {
    case 'execution.created':
      // Only its time is used. Its input need not be the report's, so none of it may reach the log.
      return { type, data: { capability: '', title: '', input: null } };
    case 'execution.queued':
      return { type, data: { ahead: event.data.ahead } };
    case 'execution.started':
    case 'execution.cancelled':
      return { type };
    case 'execution.progress': {
      const { current, total, message } = event.data;
      return { type, data: { current, ...given({ total }), ...given({ message }, line) } };
    }
    case 'execution.step.started':
      return { type, data: { name: line(event.data.name), title: line(event.data.title) } };
    case 'execution.step.completed': {
      const { name, ok, detail } = event.data;
      return { type, data: { name: line(name), ok, ...given({ detail }, line) } };
    }
    case 'execution.log':
      return { type, data: { stream: event.data.stream, message: line(event.data.message) } };
    case 'execution.diagnostic': {
      const { severity, code, summary, detail, suggestion } = event.data;
      const paragraphs = given({ detail, suggestion }, paragraph);
      return { type, data: { severity, code: line(code), summary: line(summary), ...paragraphs } };
    }
    case 'execution.cancelling':
      return { type, data: { by: line(event.data.by) } };
    case 'execution.completed':
      return { type, data: { output: mapStrings(event.data.output, mask, 'The output') } };
    case 'execution.failed': {
      const { code, message, suggestion, correlation_id } = event.data.error;
      const error = { code: line(code), message: paragraph(message), ...given({ suggestion }, paragraph) };
      return { type, data: { error: { ...error, correlation_id: line(correlation_id) } } };
    }
  }
}

/** Those of the fields that have a value. */
function given<Field extends string, Value>(
  fields: Record<Field, Value | null | undefined>,
  clean: (value: Value) => Value = (value) => value,
): Partial<Record<Field, Value>> {
  const entries = Object.entries<Value | null | undefined>(fields).flatMap(([field, value]) =>
    value === null || value === undefined ? [] : [[field, clean(value)]],
  );
  return Object.fromEntries(entries) as Partial<Record<Field, Value>>;
}
