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
import { mapStrings, redact, type Redaction } from './redact.js';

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
