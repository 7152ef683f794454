import { ulid, uuidToULID } from 'ulid';
import { Gate } from '../../access/index.js';
import { priceOf } from '../../agent-host/index.js';
import {
  bodyTextOf,
  hangUpOf,
  idempotencyKeyOf,
  Routes,
  type Caller,
  type Handlers,
  type ProjectionSource,
} from '../../api/index.js';
import { digestOf } from '../../contracts/digest.js';
import {
  chargeOf,
  DecklogError,
  DEFAULT_PAGE_ENTRIES,
  MEMBERS_AND_SERVICES,
  type Role,
} from '../../contracts/index.js';
import type { QueryOf } from '../../contracts/routes/index.js';
import type { Result, Submission, Task, TaskPage } from '../../contracts/tasks/index.js';
import { parseResult } from '../../contracts/tasks/parse-result.js';
import { Retry } from '../../contracts/tasks/task.js';
import { isBudgetSpent } from '../../conversations/index.js';
import { CommandBus, listCursor, Logger } from '../../event-sourcing/index.js';
import { ExecutionRoutes } from '../../executions/index.js';
import { Placements } from '../../hosts/index.js';
import { landingOf } from '../domain/landing.js';
import { judgeResult } from '../domain/results.js';
import { cancel, retry, submit } from '../domain/submissions.js';
import type { HeldTask } from '../domain/task.js';
import { viewOf } from '../domain/view.js';
import { AttemptChecks } from '../processes/attempt-checks.js';
import { AttemptConversations } from '../processes/attempt-conversations.js';
import { TaskList, Tasks } from '../projections/tasks.js';
import { TaskCommands } from '../task-commands.js';
import { TaskWork } from '../task-work.js';
import { ClaimDesk } from './claim-desk.js';

const MAX_PAGE_CODE_UNITS = 2 * 1024 * 1024;

@Routes()
export class TaskRoutes {
  constructor(
    private readonly bus: CommandBus,
    private readonly commands: TaskCommands,
    private readonly tasks: Tasks,
    private readonly list: TaskList,
    private readonly placements: Placements,
    private readonly desk: ClaimDesk,
    private readonly conversations: AttemptConversations,
    private readonly checks: AttemptChecks,
    private readonly work: TaskWork,
    executionRoutes: ExecutionRoutes,
    gate: Gate,
    private readonly log: Logger,
  ) {
    gate.tokenOfTask = (id) => tasks.find(list.attemptWith('conversation', id)?.task ?? id)?.token;
    // An execution is worth reading without its links while the list is rebuilt.
    executionRoutes.attemptOf = (id) => {
      const attempt = list.status.state === 'caught-up' ? list.attemptWith('execution', id) : undefined;
      return attempt && { task: attempt.task, conversation: attempt.conversation ?? undefined };
    };
  }

  readonly handlers: Handlers = {
    'POST tasks': ({ caller, body, request }) => this.submit(caller, body, idempotencyKeyOf(request)),
    'GET tasks': ({ caller, query }) => this.page(caller.id, query),
    'GET tasks/:id': ({ id }) => this.get(id),
    'POST tasks/:id/cancel': async ({ caller, id }) =>
      this.view(await this.commands.execute(id, caller.metadata, cancel)),
    'POST tasks/:id/retry': async ({ caller, id, body }) =>
      this.view(
        await this.commands.execute(id, caller.metadata, (task) =>
          retry(task, caller, body, this.isSpent(task, body)),
        ),
      ),
    'POST tasks/claim': ({ caller, body, reply }) => this.desk.claim(caller, body, hangUpOf(reply)),
    'POST tasks/:id/heartbeat': ({ caller, id, body }) => this.desk.heartbeat(id, caller, body),
    'POST tasks/:id/resume': ({ caller, id, body }) => this.desk.resume(id, caller, body),
    'POST tasks/:id/conversation': ({ caller, id, body }) => this.conversations.open(id, caller, body),
    'POST tasks/:id/checks': ({ caller, id, body, reply }) =>
      this.checks.request(id, caller, body, hangUpOf(reply)),
    'POST tasks/:id/result': ({ caller, id, request }) =>
      this.takeResult(id, caller, parseResult(bodyTextOf(request.body as Buffer | undefined))),
  };

  private async submit(caller: Caller, submission: Submission, key: string | undefined): Promise<Task> {
    const id = key === undefined ? ulid() : idFor(caller.id, key);
    const inventory = await this.placements.inventoryFor(caller);
    const command = {
      id,
      submitter: caller,
      earlier: (submission.after ?? []).map((other) => {
        const task = this.tasks.find(other);
        if (task) return task;
        throw new DecklogError('not_found', `There is no task ${other} for it to come after.`);
      }),
      token: caller.token,
      submission,
      inventory,
      workersAbout: this.desk.workersAbout(),
    };
    for (const event of submit(this.tasks.find(id) ?? null, command)) {
      const { ref, workspace } = event.type === 'task-submitted' ? event.spec : {};
      // The task waits for a workspace that is not ready, and its start then says whether the ref is there.
      if (ref && workspace && inventory.workspaces.some((offer) => offer.id === workspace && offer.ready))
        await this.placements.requireRef(caller, workspace, ref);
    }
    const { state } = await this.bus.execute(this.tasks, id, caller.metadata, (task) =>
      submit(task, command),
    );
    return this.view(this.tasks.existing(state));
  }

  private view(task: HeldTask): Task {
    const landing = landingOf(task, this.work.conversationOf(task));
    return viewOf({ ...task, landing, spent: this.work.spentBy(task) }, this.list.hindranceOf(task));
  }

  /** A person may have raised the budget of its conversation instead. */
  private isSpent(task: HeldTask, { afresh, budget = task.spec.budget }: Retry): boolean {
    const conversation = afresh ? undefined : this.work.conversationOf(task);
    return chargeOf(this.work.spentBy(task)) >= budget && (!conversation || isBudgetSpent(conversation));
  }

  private get(id: string): Task {
    return this.view(this.tasks.require(id));
  }

  /** A page ends early once it is large, so that a few long results cannot make it huge. */
  private page(
    actor: string,
    { state, since, cursor, limit = DEFAULT_PAGE_ENTRIES }: QueryOf<'GET tasks'>,
  ): TaskPage {
    const { from, next } = listCursor(actor, `tasks ${state ?? 'all'}`, cursor);
    const items: Task[] = [];
    let size = 0;
    for (const { id, position } of this.list.newest(
      { state, since: since && instantOf(since) },
      from,
      limit + 1,
    )) {
      if (items.length === limit || size > MAX_PAGE_CODE_UNITS) return { items, nextCursor: next(position) };
      items.push(this.get(id));
      size += JSON.stringify(items.at(-1)).length;
    }
    return { items, nextCursor: null };
  }

  /** The `tasks` of `/ws`. */
  source(role: Role): ProjectionSource {
    if (!MEMBERS_AND_SERVICES.includes(role))
      throw new DecklogError('forbidden', `Tasks are for these roles: ${MEMBERS_AND_SERVICES.join(', ')}.`);
    return {
      changes: this.list.changes,
      nextChange: (after) => this.list.nextChange(after),
      presentValue: (id) => (this.tasks.find(id) ? this.get(id) : null),
    };
  }

  private async takeResult(id: string, caller: Caller, result: Result): Promise<Task> {
    if (result.task !== id)
      throw new DecklogError('invalid_input', 'result.task is not the task of this route');
    let reason: string | undefined;
    const spent = await priceOf(result);
    const task = await this.commands.execute(id, caller.metadata, (held, at) => {
      const verdict = judgeResult(held, result, caller.id, at, spent);
      reason = verdict.refusal;
      return verdict.events;
    });
    if (reason === undefined) return this.view(task);
    const { worker, fence, attempt } = result;
    this.log.warn({ task: id, actor: caller.id, worker, fence, attempt, reason }, 'A result was refused');
    throw new DecklogError('conflict', `The result was refused: ${reason}.`);
  }
}

function instantOf(time: string): string {
  if (Number.isNaN(Date.parse(time))) throw new DecklogError('invalid_input', 'since is not a time');
  return new Date(time).toISOString();
}

/** The same key leads to the same stream, whose first append decides between racing repeats on any server. */
function idFor(actor: string, idempotencyKey: string): string {
  const hex = digestOf(['task', actor, idempotencyKey]);
  return uuidToULID(hex.replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, '$1-$2-$3-$4-$5'));
}
