import { text } from 'node:stream/consumers';
import { filter, firstValueFrom, map, NEVER, race, switchMap, timer } from 'rxjs';
import { DecklogClient, DecklogError } from '../../../libs/client/index.js';
import { MAX_PAGE_ITEMS, MAX_TITLE_CHARACTERS, titleFrom } from '../../../libs/contracts/index.js';
import {
  asOneLine,
  hasEnded,
  type Submission,
  type Task,
  type TaskState,
} from '../../../libs/contracts/tasks/index.js';
import { EXIT } from '../exit-codes.js';
import { findServer } from '../find-server.js';
import { neutralise, print, type OutputFlags } from '../output.js';
import { describeTask, describeTasks } from './describe-task.js';

/** At three bytes each, this many fit a title. */
const DEFAULT_TITLE_CODE_UNITS = 66;
const EXIT_BY_STATE: Partial<Record<TaskState, number>> = {
  completed: 0,
  failed: EXIT.failed,
  cancelled: EXIT.cutShort,
};

interface SubmitFlags
  extends
    OutputFlags,
    Partial<Pick<Submission, 'title' | 'kind' | 'seat' | 'workspace' | 'isolation' | 'maxAttempts'>> {
  check?: string[];
  timeout?: number;
  idempotencyKey?: string;
  wait?: boolean;
}

export async function submit(given: string, flags: SubmitFlags): Promise<void> {
  const {
    kind,
    seat,
    workspace,
    isolation,
    maxAttempts,
    check: checks,
    timeout: timeoutSeconds,
    idempotencyKey,
    json,
  } = flags;
  const prompt = (given === '-' ? await text(process.stdin) : given).replaceAll('\r\n', '\n').trim();
  if (!prompt) throw new DecklogError('invalid_input', 'The prompt is blank.');
  if (idempotencyKey !== undefined && !/^[\x20-\x7e]+$/.test(idempotencyKey))
    throw new DecklogError('invalid_input', '--idempotency-key must be printable ASCII, to fit a header.');
  const title = flags.title ?? titleOfPrompt(prompt);
  const submission = { title, prompt, checks, kind, seat, workspace, isolation, timeoutSeconds, maxAttempts };
  const task = await connect().submitTask(submission, { idempotencyKey });
  for (const warning of task.warnings) console.error(neutralise(`Warning: ${warning}`));
  if (flags.wait) {
    console.error(`Waiting for task ${task.id}`);
    await wait(task.id, { json });
  } else print(flags, task, ({ id }) => id);
}

function titleOfPrompt(prompt: string): string {
  return asOneLine(titleFrom(prompt.split('\n', 1).join(), DEFAULT_TITLE_CODE_UNITS), MAX_TITLE_CHARACTERS);
}

export async function list(flags: OutputFlags & { state?: TaskState; limit?: number }): Promise<void> {
  const { state, limit = 50 } = flags;
  const client = connect();
  const items: Task[] = [];
  let cursor: string | null = null;
  do {
    const page = await client.listTasks({
      state,
      cursor,
      limit: Math.min(limit - items.length, MAX_PAGE_ITEMS),
    });
    items.push(...page.items);
    cursor = page.nextCursor;
  } while (cursor !== null && items.length < limit);
  print(flags, { items }, () => describeTasks(items));
}

export async function show(id: string, flags: OutputFlags): Promise<void> {
  print(flags, await connect().getTask(id), describeTask);
}

/** Outlasts a restart of the server, since the subscription reconnects by itself. */
export async function wait(id: string, flags: OutputFlags & { timeout?: number }): Promise<void> {
  const client = connect();
  const present = await client.getTask(id);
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

export async function cancel(id: string, flags: OutputFlags): Promise<void> {
  const task = await connect().cancelTask(id);
  const tooLate = task.state === 'completed' || task.state === 'failed';
  const fate = tooLate
    ? `had already ${task.state}`
    : task.state === 'cancelled'
      ? 'is cancelled'
      : 'is being cancelled';
  print(flags, task, () => `Task ${id} ${fate}.`);
  if (tooLate) process.exitCode = EXIT.failed;
}

function connect(): DecklogClient {
  return new DecklogClient(findServer());
}
