import { text } from 'node:stream/consumers';
import { filter, firstValueFrom, map, NEVER, race, switchMap, timer } from 'rxjs';
import { allItems } from '../../../libs/client/http/paging.js';
import { DecklogError } from '../../../libs/contracts/errors.js';
import { MAX_PAGE_ITEMS, MAX_TITLE_CHARACTERS, titleFrom } from '../../../libs/contracts/index.js';
import { statusLabelOf } from '../../../libs/contracts/status-labels.js';
import {
  asOneLine,
  hasEnded,
  type Attempt,
  type Check,
  type Submission,
  type Task,
  type TaskState,
} from '../../../libs/contracts/tasks/index.js';
import { connect } from '../connection.js';
import { EXIT } from '../terminal/exit-codes.js';
import { ago, fields, print, remark, table, type OutputFlags } from '../terminal/output.js';
import { findTask } from './find-task.js';

/** At three bytes each, this many fit a title. */
const DEFAULT_TITLE_CODE_UNITS = 66;
const EXIT_BY_STATE: Partial<Record<TaskState, number>> = {
  completed: 0,
  failed: EXIT.failed,
  cancelled: EXIT.cutShort,
};

type SubmitFlags = OutputFlags &
  Partial<Submission> & { check?: string[]; timeout?: number; idempotencyKey?: string; wait?: boolean };

export async function submit(given: string, flags: SubmitFlags): Promise<void> {
  const { json, wait: waits, check: checks, timeout: timeoutSeconds, idempotencyKey, ...named } = flags;
  const prompt = (given === '-' ? await text(process.stdin) : given).replaceAll('\r\n', '\n').trim();
  if (!prompt) throw new DecklogError('invalid_input', 'The prompt is blank.');
  if (idempotencyKey !== undefined && !/^[\x20-\x7e]+$/.test(idempotencyKey))
    throw new DecklogError('invalid_input', '--idempotency-key must be printable ASCII, to fit a header.');
  const title = flags.title ?? titleOfPrompt(prompt);
  const submission = { ...named, title, prompt, checks, timeoutSeconds };
  const task = await (await connect()).submitTask(submission, { idempotencyKey });
  for (const warning of task.warnings) remark(`Warning: ${warning}`);
  if (waits) {
    console.error(`Waiting for task ${task.id}`);
    await wait(task.id, { json });
  } else print(flags, task, ({ id }) => id);
}

function titleOfPrompt(prompt: string): string {
  return asOneLine(titleFrom(prompt.split('\n', 1).join(), DEFAULT_TITLE_CODE_UNITS), MAX_TITLE_CHARACTERS);
}

export async function list(flags: OutputFlags & { state?: TaskState; limit?: number }): Promise<void> {
  const { state, limit = 50 } = flags;
  const client = await connect();
  const items = await allItems(
    (cursor, left) => client.listTasks({ state, cursor, limit: Math.min(left, MAX_PAGE_ITEMS) }),
    limit,
  );
  print(flags, { items }, () => describeTasks(items));
}

export async function show(name: string, flags: OutputFlags): Promise<void> {
  print(flags, await findTask(await connect(), name), describeTask);
}

/** Outlasts a restart of the server, since the subscription reconnects by itself. */
export async function wait(name: string, flags: OutputFlags & { timeout?: number }): Promise<void> {
  const client = await connect();
  const present = await findTask(client, name);
  const { id } = present;
  const ended = client.subscribe('tasks', id).pipe(
    map(({ value }) => value),
    filter((task) => task !== null),
    filter<Task>(hasEnded),
  );
  const late = flags.timeout ? timer(flags.timeout * 1000).pipe(switchMap(() => client.getTask(id))) : NEVER;
  const task = hasEnded(present) ? present : await firstValueFrom(race(ended, late));
  print(flags, task, describeTask);
  process.exitCode = EXIT_BY_STATE[task.state] ?? EXIT.timedOut;
}

export async function cancel(name: string, flags: OutputFlags): Promise<void> {
  const client = await connect();
  const { id } = await findTask(client, name);
  const task = await client.cancelTask(id);
  const tooLate = task.state === 'completed' || task.state === 'failed';
  const progress = task.state === 'cancelled' ? 'is cancelled' : 'is being cancelled';
  print(
    flags,
    task,
    () => `Task ${id} ${tooLate ? `had already ${task.status.label.toLowerCase()}` : progress}.`,
  );
  if (tooLate) process.exitCode = EXIT.failed;
}

function describeTasks(tasks: Task[]): string {
  if (tasks.length === 0) return 'No tasks.';
  return table(tasks, {
    ID: 'id',
    STATUS: ({ status }) => status.label,
    SINCE: ({ status }) => ago(status.since),
    KIND: 'kind',
    ATTEMPTS: ({ fence, maxAttempts }) => `${fence}/${maxAttempts}`,
    SUBMITTER: 'submitter',
    TITLE: 'title',
    REASON: ({ status }) => status.reason,
  });
}

function describeTask(task: Task): string {
  const heading = fields({
    Task: task.id,
    Title: task.title,
    Status: `${task.status.label}, ${ago(task.status.since)}`,
    Reason: task.status.reason,
    Kind: task.kind,
    Seat: task.seat,
    Workspace: task.workspace,
    Isolation: task.isolation,
    From: task.ref ?? null,
    Submitted: `${task.submittedAt} by ${task.submitter}`,
    Retry: task.retryAt,
  });
  return [heading, ...task.attempts.map(describeAttempt), task.result?.detail].filter(Boolean).join('\n\n');
}

function describeAttempt({ id, state, worker, execution, conversation, checks, result }: Attempt): string {
  const heading = fields({
    Attempt: id,
    Status: statusLabelOf(result?.status ?? state),
    Worker: worker,
    Execution: execution,
    Conversation: conversation,
    Model: result?.model?.observed ?? result?.model?.requested,
    Tokens: result?.usage && `${result.usage.input_tokens} in, ${result.usage.output_tokens} out`,
    Summary: result?.summary,
    Error: result?.error?.message,
  });
  return [heading, ...checks.map(describeCheck)].join('\n');
}

function describeCheck({ command, exit, output }: Check): string {
  if (exit === 0) return `Passed: ${command}`;
  return `Failed with ${exit}: ${command}\n${output?.replace(/^/gm, '  ') ?? ''}`.trimEnd();
}
