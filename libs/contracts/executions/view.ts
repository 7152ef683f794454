import { Type, type Static, type TNull, type TOptional, type TSchema, type TUnion } from '@sinclair/typebox';
import { described, Id, nullable, oneOf } from '../chat/primitives.js';

/** A reporter may send null for such a field. Decklog leaves it out. */
export function omissible<S extends TSchema>(schema: S): TOptional<TUnion<[S, TNull]>> {
  return Type.Optional(nullable(schema));
}

export const Count = Type.Integer({ minimum: 0 });
export const Pid = Type.Integer({ minimum: 0, maximum: 2 ** 32 - 1 });

export const EXECUTION_STATES = [
  'queued',
  'running',
  'cancelling',
  'succeeded',
  'failed',
  'cancelled',
] as const;
export const ExecutionState = oneOf(...EXECUTION_STATES);
export type ExecutionState = Static<typeof ExecutionState>;

export const ExecutionProgress = Type.Object({
  current: Count,
  total: omissible(Count),
  message: omissible(Type.String()),
});
export type ExecutionProgress = Static<typeof ExecutionProgress>;

export const ExecutionDiagnostic = Type.Object(
  {
    severity: oneOf('info', 'warning', 'error'),
    code: Type.String(),
    summary: Type.String(),
    detail: omissible(Type.String()),
    suggestion: omissible(Type.String()),
  },
  { description: 'Something found along the way. It does not decide the outcome.' },
);
export type ExecutionDiagnostic = Static<typeof ExecutionDiagnostic>;

export const ExecutionError = Type.Object({
  code: Type.String(),
  message: Type.String(),
  suggestion: omissible(Type.String()),
  correlation_id: Type.String(),
});
export type ExecutionError = Static<typeof ExecutionError>;

export const ExecutionStep = Type.Object({
  name: Type.String(),
  title: Type.String(),
  state: oneOf('running', 'completed', 'failed'),
  started_at: Type.String(),
  finished_at: omissible(Type.String()),
  detail: omissible(Type.String()),
});
export type ExecutionStep = Static<typeof ExecutionStep>;

export const ExecutionActor = Type.Object(
  { kind: oneOf('http', 'mcp', 'cli', 'internal'), peer: omissible(Type.String()), pid: omissible(Pid) },
  {
    description:
      "`cli` for a reported one, `http` for a job of Decklog's, `internal` for an agent's run, or `mcp` if that was started through MCP.",
  },
);
export type ExecutionActor = Static<typeof ExecutionActor>;

export const ExecutionRepository = Type.Object(
  { name: Type.String(), id: Type.String(), branch: omissible(Type.String()) },
  { description: 'The workspace.' },
);
export type ExecutionRepository = Static<typeof ExecutionRepository>;

export const ExecutionLinks = Type.Object({
  self: Type.String(),
  events: Type.String(),
  cancel: Type.String(),
  websocket: Type.String(),
  cockpit: Type.String(),
});
export type ExecutionLinks = Static<typeof ExecutionLinks>;

/** As the protocol for reporters has it. */
export const ReportedView = Type.Object(
  {
    id: Type.String(),
    capability: Type.String(),
    title: Type.String(),
    state: ExecutionState,
    created_at: Type.String(),
    started_at: omissible(Type.String()),
    finished_at: omissible(Type.String()),
    duration_ms: omissible(Count),
    input: Type.Unknown({ description: 'With each sensitive value replaced.' }),
    output: Type.Optional(Type.Unknown()),
    error: omissible(ExecutionError),
    progress: omissible(ExecutionProgress),
    steps: Type.Optional(Type.Array(ExecutionStep, { description: 'The latest 200.' })),
    diagnostics: Type.Optional(Type.Array(ExecutionDiagnostic, { description: 'The latest 200.' })),
    last_sequence: Count,
    event_count: Count,
    events_truncated: Type.Boolean({ description: 'Always false: Decklog keeps every event.' }),
    cancellable: Type.Boolean(),
    actor: ExecutionActor,
    repository: ExecutionRepository,
    correlation_id: Type.String(),
    links: ExecutionLinks,
  },
  { description: 'One long piece of work as it stands now.' },
);
export const ExecutionView = Type.Object(
  {
    ...ReportedView.properties,
    started_by: Type.Optional(
      Type.String({ description: 'The actor who reports it, or who started the job or agent.' }),
    ),
    cancelled_by: Type.Optional(
      Type.String({ description: 'The actor who first asked Decklog to cancel it.' }),
    ),
    task: Type.Optional(described(Id, 'The task of which it is an attempt.')),
    conversation: Type.Optional(described(Id, "That of the attempt, or of the agent's run.")),
  },
  { description: ReportedView.description },
);
export type ExecutionView = Static<typeof ExecutionView>;
