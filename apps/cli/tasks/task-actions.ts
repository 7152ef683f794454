import { constants } from 'node:os';
import { text } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import { filter, firstValueFrom, map, NEVER, race, switchMap, timer } from 'rxjs';
import type { HttpApi } from '../../../libs/client/http/http-api.js';
import { allItems } from '../../../libs/client/http/paging.js';
import { DecklogError } from '../../../libs/contracts/errors.js';
import { MAX_TITLE_CHARACTERS } from '../../../libs/contracts/chat/limits.js';
import { MAX_PAGE_ITEMS } from '../../../libs/contracts/page-size.js';
import { statusLabelOf } from '../../../libs/contracts/status-labels.js';
import { hasEnded } from '../../../libs/contracts/tasks/task-words.js';
import type { Retry, Submission, Task, TaskState } from '../../../libs/contracts/tasks/task.js';
import { asOneLine } from '../../../libs/contracts/tasks/text.js';
import { titleFrom } from '../../../libs/contracts/titles.js';
import { startOfTime } from '../audit/typed-time.js';
import { connect, connectLive } from '../connection.js';
import { resolveId } from '../ids.js';
import { EXIT } from '../terminal/exit-codes.js';
import { print, remark, type OutputFlags } from '../terminal/output.js';
import { findTask } from './find-task.js';
import { describeNight, describeTask, describeTasks } from './task-views.js';

/** At three bytes each, this many fit a title. */
const DEFAULT_TITLE_CODE_UNITS = 66;
const EXIT_BY_STATE: Partial<Record<TaskState, number>> = {
  completed: 0,
  failed: EXIT.failed,
  cancelled: EXIT.cutShort,
};

/** CI systems kill a job a few seconds after they have asked it to end. */
const CANCEL_PATIENCE_MS = 5000;

type WaitFlags = OutputFlags & { timeout?: number; cancelOnExit?: boolean };
type SubmitFlags = WaitFlags &
  Partial<Omit<Submission, 'land'>> & {
    check?: string[];
    idempotencyKey?: string;
    wait?: boolean;
    land?: boolean;
    pr?: boolean;
  };

export async function submit(given: string, flags: SubmitFlags): Promise<void> {
  const {
    json,
    wait: waits,
    check: checks,
    timeout: timeoutSeconds,
    idempotencyKey,
    cancelOnExit,
    land,
    pr,
    after,
    ...named
  } = flags;
  if (cancelOnExit && !waits) throw new DecklogError('invalid_input', '--cancel-on-exit needs --wait.');
  const prompt = (given === '-' ? await text(process.stdin) : given).replaceAll('\r\n', '\n').trim();
  if (!prompt) throw new DecklogError('invalid_input', 'The prompt is blank.');
  if (idempotencyKey !== undefined && !/^[\x20-\x7e]+$/.test(idempotencyKey))
    throw new DecklogError('invalid_input', '--idempotency-key must be printable ASCII, to fit a header.');
  const title = flags.title ?? titleOfPrompt(prompt);
  const client = await connect();
  const submission: Submission = {
    ...{ ...named, title, prompt, checks, timeoutSeconds },
    after: after && [...new Set(await Promise.all(after.map((name) => resolveId(client, name, 'task'))))],
    land: pr ? 'pr' : land ? 'base' : undefined,
  };
  const submitting = client.submitTask(submission, { idempotencyKey });
  if (cancelOnExit) cancelOnSignal(client, submitting);
  const task = await submitting;
  for (const warning of task.warnings) remark(`Warning: ${warning}`);
  if (waits) {
    console.error(`Waiting for task ${task.id}`);
    await wait(task.id, { json });
  } else print(flags, task, ({ id }) => id);
}

/** The task may still be on its way to the server. */
function cancelOnSignal(client: HttpApi, task: Task | Promise<Task>): void {
  const cancelAndExit = async (signal: NodeJS.Signals): Promise<void> => {
    const cancelling = Promise.resolve(task).then(({ id }) => client.cancelTask(id));
    const cancelled = await Promise.race([cancelling.catch(() => undefined), delay(CANCEL_PATIENCE_MS)]);
    remark(cancelled ? cancellationOf(cancelled) : 'The task could not be cancelled, and may still run.');
    process.exit(128 + constants.signals[signal]);
  };
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const)
    process.on(signal, () => void cancelAndExit(signal));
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

export async function report(flags: OutputFlags & { since?: string }): Promise<void> {
  const { since = startOfTime('yesterday') } = flags;
  const client = await connect();
  const items = (await allItems((cursor) => client.listTasks({ since, cursor }))).reverse();
  print(flags, { since, items }, () => describeNight(items, since));
}

export async function retry(name: string, { json, ...wish }: OutputFlags & Retry): Promise<void> {
  const client = await connect();
  const task = await client.retryTask(await resolveId(client, name, 'task'), wish);
  print({ json }, task, ({ id }) => `Task ${id} is queued again${wish.afresh ? ', to start afresh' : ''}.`);
}

export async function show(name: string, flags: OutputFlags): Promise<void> {
  print(flags, await findTask(await connect(), name), describeTask);
}

/** Outlasts a restart of the server, since the subscription reconnects by itself. */
export async function wait(name: string, flags: WaitFlags): Promise<void> {
  const client = await connectLive();
  const present = await findTask(client, name);
  const { id } = present;
  if (flags.cancelOnExit) cancelOnSignal(client, present);
  const isOver = (task: Task): boolean => hasEnded(task) && task.landing?.state !== 'under-way';
  const ended = client.subscribe('tasks', id).pipe(
    map(({ value }) => value),
    filter((task) => task !== null),
    filter(isOver),
  );
  const late = flags.timeout ? timer(flags.timeout * 1000).pipe(switchMap(() => client.getTask(id))) : NEVER;
  const task = isOver(present) ? present : await firstValueFrom(race(ended, late));
  print(flags, task, describeTask);
  if (!isOver(task)) process.exitCode = EXIT.timedOut;
  else
    process.exitCode =
      task.land && task.status.state === 'needs-you' ? EXIT.failed : EXIT_BY_STATE[task.state];
  if (flags.cancelOnExit && !hasEnded(task)) remark(cancellationOf(await client.cancelTask(id)));
}

export async function cancel(name: string, flags: OutputFlags): Promise<void> {
  const client = await connect();
  const { id } = await findTask(client, name);
  const task = await client.cancelTask(id);
  print(flags, task, cancellationOf);
  if (isTooLateToCancel(task)) process.exitCode = EXIT.failed;
}

function isTooLateToCancel({ state }: Task): boolean {
  return state === 'completed' || state === 'failed';
}

function cancellationOf(task: Task): string {
  if (isTooLateToCancel(task))
    return `Task ${task.id} had already ${statusLabelOf(task.state).toLowerCase()}.`;
  return `Task ${task.id} ${task.state === 'cancelled' ? 'is cancelled' : 'is being cancelled'}.`;
}
