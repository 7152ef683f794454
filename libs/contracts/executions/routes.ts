import { Type, type Static } from '@sinclair/typebox';
import { closed, Id, label, MAX_TITLE_CHARACTERS, nullable, oneOf } from '../chat/primitives.js';
import { ExecutionEvent } from './events.js';
import { Count, ExecutionState, ExecutionView, Pid, ReportedView } from './view.js';

export const ReportInput = closed({
  id: Type.String({ description: 'Minted by the reporter: x-20260131T093000Z-0a1b2c3d.' }),
  capability: Type.String({ description: 'The kind of work. Its registered schema says what to redact.' }),
  title: Type.String(),
  pid: Pid,
  input: Type.Optional(Type.Unknown()),
  cancellable: Type.Optional(Type.Boolean()),
  events: Type.Optional(
    Type.Array(ExecutionEvent, { description: 'Up to 500 that follow `through`. None is a heartbeat.' }),
  ),
});
export type ReportInput = Static<typeof ReportInput>;

export const ReportAnswer = Type.Object({
  applied: Count,
  through: Type.Integer({ minimum: 0, description: "The reporter's last event that is stored." }),
  cancel_requested: Type.Boolean(),
  execution: ReportedView,
});
export type ReportAnswer = Static<typeof ReportAnswer>;

export const ExecutionList = closed({
  count: Count,
  remembered: Count,
  active: Count,
  queued: Count,
  live_channels: Count,
  executions: Type.Array(ExecutionView),
  nextCursor: nullable(Type.String()),
});
export type ExecutionList = Static<typeof ExecutionList>;

export const ExecutionHistory = closed({
  execution_id: Type.String(),
  state: ExecutionState,
  events: Type.Array(ExecutionEvent),
  last_sequence: Type.Integer({ minimum: 0, description: 'Pass it as `after` to read on.' }),
  more: Type.Boolean(),
  truncated: Type.Boolean(),
});
export type ExecutionHistory = Static<typeof ExecutionHistory>;

export const CancelInput = closed({ id: Type.String() });

export const CancelAnswer = closed({
  outcome: oneOf('requested', 'already_requested', 'already_finished'),
  cancellable: Type.Boolean(),
  execution: ExecutionView,
});
export type CancelAnswer = Static<typeof CancelAnswer>;

export const StartInput = closed({ capability: Type.String(), input: Type.Optional(Type.Unknown()) });

export const CapabilityInput = closed({
  title: label(MAX_TITLE_CHARACTERS),
  inputSchema: Type.Record(Type.String(), Type.Unknown(), { description: 'A JSON Schema.' }),
});
export type CapabilityInput = Static<typeof CapabilityInput>;

export const RegisteredCapability = closed({ id: Id, ...CapabilityInput.properties });
