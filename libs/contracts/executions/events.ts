import { Type, type Static, type TLiteral, type TObject, type TProperties } from '@sinclair/typebox';
import { oneOf, taggedBy } from '../chat/primitives.js';
import { Count, ExecutionDiagnostic, ExecutionError, ExecutionProgress, omissible } from './view.js';

export const LogStream = oneOf('stdout', 'stderr', 'handler');
export type LogStream = Static<typeof LogStream>;

const envelope = {
  schema_version: Type.String(),
  event_id: Type.String(),
  execution_id: Type.String(),
  sequence: Count,
  timestamp: Type.String(),
};

type Heading<T extends string> = typeof envelope & { type: TLiteral<T> };

function event<T extends string, P extends TProperties>(type: T, body: P): TObject<Heading<T> & P> {
  const heading: Heading<T> = { ...envelope, type: Type.Literal(type) };
  return Type.Object(Object.assign(heading, body));
}

function carrying<P extends TProperties>(properties: P): { data: TObject<P> } {
  return { data: Type.Object(properties) };
}

const variants = [
  event(
    'execution.created',
    carrying({ capability: Type.String(), title: Type.String(), input: Type.Unknown() }),
  ),
  event('execution.queued', carrying({ ahead: Count })),
  event('execution.started', {}),
  event('execution.progress', { data: ExecutionProgress }),
  event('execution.step.started', carrying({ name: Type.String(), title: Type.String() })),
  event(
    'execution.step.completed',
    carrying({ name: Type.String(), ok: Type.Boolean(), detail: omissible(Type.String()) }),
  ),
  event('execution.log', carrying({ stream: LogStream, message: Type.String() })),
  event('execution.diagnostic', { data: ExecutionDiagnostic }),
  event('execution.cancelling', carrying({ by: Type.String() })),
  event('execution.cancelled', {}),
  event('execution.completed', carrying({ output: Type.Unknown() })),
  event('execution.failed', carrying({ error: ExecutionError })),
];

export const ExecutionEvent = taggedBy('type', variants);
export type ExecutionEvent = Static<typeof ExecutionEvent>;
export type ExecutionEventType = ExecutionEvent['type'];
export const EXECUTION_EVENT_TYPES = variants.map(({ properties }) => properties.type.const);

type WithoutEnvelope<Event> = Event extends unknown ? Omit<Event, keyof typeof envelope> : never;

/** What an event says: its `type` and `data`. */
export type EventBody = WithoutEnvelope<ExecutionEvent>;
/** An event that has no place in a sequence yet. */
export type TimedEvent = EventBody & { timestamp: string };
/** How events are stored. Lines that came together on one stream share all but their text. */
export type PackedEvent =
  | Exclude<TimedEvent, { type: 'execution.log' }>
  | { type: 'execution.log'; timestamp: string; stream: LogStream; lines: string[] };
/** A line of `GET executions/history`. Each event takes one sequence, or one for each of its lines. */
export interface HistoryPart {
  first_sequence: number;
  events: PackedEvent[];
}

function control<T extends string, P extends TProperties>(
  type: T,
  data: P,
): TObject<{ type: TLiteral<T>; data: TObject<P> }> {
  return Type.Object({ type: Type.Literal(type), data: Type.Object(data) });
}

const controls = [
  control('stream.ready', {
    protocol_version: Type.String(),
    scope: oneOf('all', 'executions'),
    executions: Type.Optional(Type.Array(Type.String())),
    replayed: Count,
    truncated: Type.Boolean(),
    heartbeat_seconds: Count,
  }),
  control('stream.heartbeat', { at: Type.String() }),
  control('stream.lagged', { dropped: Count }),
  control('stream.closing', { reason: Type.String() }),
];

/** The frames of `/events` that are about the socket itself. */
export const StreamControl = taggedBy('type', controls);
export type StreamControl = Static<typeof StreamControl>;
export const STREAM_CONTROL_TYPES = controls.map(({ properties }) => properties.type.const);
