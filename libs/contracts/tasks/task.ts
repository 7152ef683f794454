import { ModelChoice } from '../models.js';
import { Type, type Static } from '@sinclair/typebox';
import {
  closed,
  described,
  Id,
  integer,
  label,
  MAX_TITLE_CHARACTERS,
  nullable,
  oneOf,
  Time,
} from '../chat/primitives.js';
import { GitRef, Isolation } from '../checkouts.js';
import { Status } from '../status.js';
import { Check, Result, RESULT_LIMITS, Ulid, WorkerKind, WorkerName } from './result.js';

/** The check of a task that names none. The worker makes it without running anything. */
export const PAYLOAD_CHECK = 'decklog:payload-valid';
const MAX_CHECKS = 20;
const MAX_PROMPT_CHARACTERS = 100_000;

const spec = {
  ...ModelChoice.properties,
  title: label(MAX_TITLE_CHARACTERS),
  prompt: label(MAX_PROMPT_CHARACTERS),
  checks: Type.Array(label(RESULT_LIMITS.command), { maxItems: MAX_CHECKS, uniqueItems: true }),
  kind: WorkerKind,
  isolation: Isolation,
  timeoutSeconds: integer(1, 24 * 60 * 60),
  maxAttempts: integer(1, 10),
  ref: Type.Optional(GitRef),
};

export const Submission = closed({
  title: spec.title,
  prompt: spec.prompt,
  checks: Type.Optional(spec.checks),
  kind: Type.Optional(spec.kind),
  workspace: Type.Optional(Id),
  seat: Type.Optional(Id),
  ...ModelChoice.properties,
  isolation: Type.Optional(spec.isolation),
  ref: spec.ref,
  timeoutSeconds: Type.Optional(spec.timeoutSeconds),
  maxAttempts: Type.Optional(spec.maxAttempts),
});
export type Submission = Static<typeof Submission>;

/** A submission with its defaults filled in. An `api` task has no seat, and a workspace only if it needs one. */
export const TaskSpec = closed({ ...spec, workspace: nullable(Id), seat: nullable(Id) });
export type TaskSpec = Static<typeof TaskSpec>;

export const Attempt = closed({
  id: Ulid,
  fence: integer(1),
  worker: WorkerName,
  actor: Id,
  execution: Id,
  /** Set once a `cli` worker has asked for it. */
  conversation: nullable(Id),
  /** `resumed`: a later attempt took over its fence. `lapsed`: its lease ran out with no result. */
  state: oneOf('running', 'reported', 'resumed', 'lapsed'),
  startedAt: Time,
  endedAt: nullable(Time),
  /** The checks that the server has run for it so far, or those of its result. */
  checks: Type.Array(Check),
  result: nullable(Result),
});
export type Attempt = Static<typeof Attempt>;

/** `stopping`: an attempt is over, and the task waits until its conversation is proved to have stopped. */
export const TASK_STATES = ['queued', 'running', 'stopping', 'completed', 'failed', 'cancelled'] as const;
export type TaskState = (typeof TASK_STATES)[number];

export const Task = closed({
  id: Ulid,
  ...TaskSpec.properties,
  state: oneOf(...TASK_STATES),
  status: Status,
  submitter: Id,
  submittedAt: Time,
  /** What stood in the task's way when it was submitted. */
  warnings: Type.Array(Type.String()),
  cancelRequested: Type.Boolean(),
  /** The number of claims so far. */
  fence: integer(0),
  /** A queued task that is being retried cannot be claimed before this time. */
  retryAt: nullable(Time),
  /** Oldest first. */
  attempts: Type.Array(Attempt),
  /** The result that ended the task. Null before that, and if it ended with a lapse or before any claim. */
  result: nullable(Result),
});
export type Task = Static<typeof Task>;

export const TaskPage = closed({ items: Type.Array(Task), nextCursor: nullable(Id) });
export type TaskPage = Static<typeof TaskPage>;

/** Each is null if there is none, or if the caller may not see it. */
export const ConversationLinks = closed({
  task: nullable(Ulid),
  execution: nullable(described(Id, "That of the task's attempt, with its checks' output.")),
  run: nullable(described(Id, "The execution that stands for the agent's latest run.")),
});
export type ConversationLinks = Static<typeof ConversationLinks>;

export function hasEnded({ state }: { state: TaskState }): boolean {
  return state === 'completed' || state === 'failed' || state === 'cancelled';
}
