import { Type, type Static } from '@sinclair/typebox';
import { closed, label, oneOf } from '../chat/primitives.js';

export const RESULT_SCHEMA = 'https://echo.cc/schemas/result-v1.json';

/** The schema counts characters. The server also holds all but `summary` to the same number of UTF-8 bytes. */
export const RESULT_LIMITS = {
  summary: 160,
  detail: 65_536,
  command: 1024,
  output: 4096,
  message: 512,
} as const;

export const RESULT_STATUSES = [
  'completed',
  'refused',
  'incomplete',
  'cancelled',
  'timed_out',
  'provider_error',
  'invalid_output',
] as const;
export type ResultStatus = (typeof RESULT_STATUSES)[number];

const NAME = '[a-z0-9][a-z0-9-]{0,62}';

export const Ulid = Type.String({ pattern: '^[0-7][0-9A-HJKMNP-TV-Z]{25}$' });
export const WorkerName = Type.String({ pattern: `^${NAME}\\.${NAME}\\.${NAME}$` });
export const Timestamp = Type.String({ format: 'date-time' });
export const Fence = Type.Integer({ minimum: 1 });

export const WorkerKind = oneOf('cli', 'api');
export type WorkerKind = Static<typeof WorkerKind>;

export const Check = closed({
  command: label(RESULT_LIMITS.command),
  exit: Type.Integer(),
  output: Type.Optional(Type.String({ maxLength: RESULT_LIMITS.output })),
  repo: Type.Optional(Type.String()),
  sha: Type.Optional(Type.String()),
});
export type Check = Static<typeof Check>;

export const ResultModel = closed({
  provider: Type.String({ pattern: `^${NAME}$` }),
  requested: Type.String({ minLength: 1 }),
  observed: Type.Optional(Type.String({ description: 'The model that the provider says answered.' })),
  finish: Type.Optional(Type.String({ description: "The provider's own word for why the answer ended." })),
});
export type ResultModel = Static<typeof ResultModel>;

export const ResultUsage = closed({
  input_tokens: Type.Integer({ minimum: 0 }),
  output_tokens: Type.Integer({ minimum: 0 }),
});
export type ResultUsage = Static<typeof ResultUsage>;

export const ResultError = closed({
  code: Type.String({ pattern: '^[a-z][a-z0-9_]{0,62}$' }),
  message: Type.String({ maxLength: RESULT_LIMITS.message }),
});
export type ResultError = Static<typeof ResultError>;

/** What a model must answer. It has no length keywords, since providers do not take them in an output schema. */
export const Payload = closed({
  status: oneOf('completed', 'refused'),
  summary: Type.String({ description: `A single line of up to ${RESULT_LIMITS.summary} characters.` }),
  detail: Type.String(),
});
export type Payload = Static<typeof Payload>;

const present = (field: string): object => ({ properties: { [field]: true }, required: [field] });

export const Result = closed(
  {
    schema: Type.Literal(RESULT_SCHEMA),
    id: Ulid,
    worker: WorkerName,
    kind: WorkerKind,
    task: Ulid,
    fence: Fence,
    attempt: Ulid,
    status: oneOf(...RESULT_STATUSES),
    summary: Type.Optional(label(RESULT_LIMITS.summary)),
    detail: Type.Optional(Type.String({ maxLength: RESULT_LIMITS.detail })),
    checks: Type.Optional(Type.Array(Check)),
    model: Type.Optional(ResultModel),
    usage: Type.Optional(ResultUsage),
    error: Type.Optional(ResultError),
    started: Timestamp,
    finished: Timestamp,
  },
  {
    allOf: [
      {
        if: { properties: { status: { const: 'completed' } } },
        then: {
          required: ['checks'],
          properties: {
            checks: { minItems: 1, items: { properties: { exit: { const: 0 } } } },
            error: false,
          },
        },
        else: present('error'),
      },
      {
        if: { properties: { kind: { const: 'api' } } },
        then: present('model'),
        else: { properties: { model: false, usage: false } },
      },
    ],
  },
);
export type Result = Static<typeof Result>;
