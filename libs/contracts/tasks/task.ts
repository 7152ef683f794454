import { ModelChoice } from '../models.js';
import { Type, type Static } from '@sinclair/typebox';
import { Dollars } from '../budgets.js';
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
import { TASK_LANDINGS, TASK_MARKS, type TaskMark } from './task-words.js';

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
  fixRounds: described(integer(0, 20), 'How often in an attempt failed checks go back to the agent.'),
  budget: described(Dollars, 'For all its attempts together.'),
  after: Type.Array(Ulid, {
    maxItems: 20,
    uniqueItems: true,
    description: 'The tasks that must be completed first, and from whose work it starts.',
  }),
  land: Type.Optional(
    described(oneOf('base', 'pr'), 'Once it is completed, it lands on its base, or as a pull request.'),
  ),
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
  fixRounds: Type.Optional(spec.fixRounds),
  budget: Type.Optional(spec.budget),
  after: Type.Optional(spec.after),
  land: spec.land,
});
export type Submission = Static<typeof Submission>;

/** A submission with its defaults filled in. An `api` task has no seat, and a workspace only if it needs one. */
export const TaskSpec = closed({ ...spec, workspace: nullable(Id), seat: nullable(Id) });
export type TaskSpec = Static<typeof TaskSpec>;

export const Retry = closed({
  afresh: Type.Optional(
    Type.Boolean({ description: 'Start in a new conversation, without the earlier work.' }),
  ),
  budget: Type.Optional(described(Dollars, 'The new budget, with what is spent already.')),
});
export type Retry = Static<typeof Retry>;

export const RoundCheck = closed({ ...Check.properties, round: integer(1) });
export type RoundCheck = Static<typeof RoundCheck>;

export const TaskChange = closed({
  files: integer(0),
  addedLines: integer(0),
  removedLines: integer(0),
  marks: Type.Array(oneOf(...(Object.keys(TASK_MARKS) as TaskMark[]))),
});
export type TaskChange = Static<typeof TaskChange>;

export const TaskLanding = closed({
  state: oneOf(...(Object.keys(TASK_LANDINGS) as (keyof typeof TASK_LANDINGS)[])),
  detail: nullable(
    Type.String({ description: "Why it is held or failed, the commit, or the pull request's link." }),
  ),
});
export type TaskLanding = Static<typeof TaskLanding>;

export const Attempt = closed({
  id: Ulid,
  fence: integer(1),
  worker: WorkerName,
  actor: Id,
  execution: Id,
  /** Set once a `cli` worker has asked for it. It is the earlier attempt's, if this one goes on from that. */
  conversation: nullable(Id),
  /** True if its agent remembers the earlier attempt, and so has the task's prompt already. */
  remembers: Type.Boolean(),
  /** `resumed`: a later attempt took over its fence. `lapsed`: its lease ran out with no result. */
  state: oneOf('running', 'reported', 'resumed', 'lapsed'),
  startedAt: Time,
  endedAt: nullable(Time),
  /** Those of every round so far. The last round's are the result's, once there is one. */
  checks: Type.Array(RoundCheck),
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
  /** The fence at which it is given up. A retry raises it by `maxAttempts`. */
  lastFence: integer(1),
  /** Who has chosen to keep control of its agent. The worker waits meanwhile. */
  keptBy: nullable(Id),
  /** The one of `after` that failed or was cancelled. When that is retried, so is this. */
  blockedBy: nullable(Ulid),
  spent: closed({ costUsd: Type.Number({ minimum: 0 }), unpricedTokens: integer(0) }),
  /** As its latest attempt left the files. Null before then, and where there is no git. */
  change: nullable(TaskChange),
  /** Null until it, or a person, has tried to land its work. */
  landing: nullable(TaskLanding),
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
  steering: nullable(
    closed(
      { keptBy: nullable(Id) },
      { description: "Set while a task's worker steers the agent, or waits to." },
    ),
  ),
});
export type ConversationLinks = Static<typeof ConversationLinks>;
