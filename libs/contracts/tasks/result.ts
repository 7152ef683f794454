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

/** What a model must answer. It has no length keywords, since providers do not take them in an output schema. */
export const Payload = closed({
  status: oneOf('completed', 'refused'),
  summary: Type.String({ description: `A single line of up to ${RESULT_LIMITS.summary} characters.` }),
  detail: Type.String(),
});
export type Payload = Static<typeof Payload>;

export const ResultFields = closed({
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
});

const completed = { properties: { status: { const: 'completed' } } };
const fromApi = { properties: { kind: { const: 'api' } } };
const having = (field: string, schema: object = {}): object => ({
  properties: { [field]: schema },
  required: [field],
});

/** The rules between fields. Each description is also the error for a result that breaks the rule. */
export const RESULT_RULES = [
  {
    description: 'checks must list at least one check, each with exit 0, when status is completed',
    if: completed,
    then: having('checks', { minItems: 1, items: { properties: { exit: { const: 0 } } } }),
  },
  {
    description: 'error must be absent when status is completed, and present for every other status',
    if: completed,
    then: { not: having('error') },
    else: having('error'),
  },
  {
    description: 'model must be present when kind is api, and absent when it is cli',
    if: fromApi,
    then: having('model'),
    else: { not: having('model') },
  },
  { description: 'usage must be absent when kind is cli', if: fromApi, else: { not: having('usage') } },
];

export const Result = closed(ResultFields.properties, { allOf: RESULT_RULES });
export type Result = Static<typeof Result>;
