import { Injectable } from '@nestjs/common';
import { ulid, uuidToULID } from 'ulid';
import type { Caller, ProjectionSource } from '../../api/index.js';
import { digestOf } from '../../contracts/digest.js';
import {
  DecklogError,
  DEFAULT_PAGE_ENTRIES,
  MEMBERS_AND_SERVICES,
  type Role,
} from '../../contracts/index.js';
import type { QueryOf } from '../../contracts/routes/index.js';
import type { Result, Submission, Task, TaskPage } from '../../contracts/tasks/index.js';
import { listCursor, Logger } from '../../event-sourcing/index.js';
import { Placements } from '../../hosts/index.js';
import { judgeResult } from '../domain/results/results.js';
import { cancel, submit } from '../domain/submissions/submissions.js';
import { viewOf } from '../domain/task.js';
import { TaskList, Tasks } from '../projections/tasks.js';
import { TaskCommands } from '../task-commands.js';
import { ClaimDesk } from './claim-desk.js';

const MAX_PAGE_CODE_UNITS = 2 * 1024 * 1024;

/** Where tasks come in, are looked up, and end. */
@Injectable()
export class TaskBoard {
  constructor(
    private readonly commands: TaskCommands,
    private readonly desk: ClaimDesk,
    private readonly placements: Placements,
    private readonly tasks: Tasks,
    private readonly list: TaskList,
    private readonly log: Logger,
  ) {}

  async submit(caller: Caller, submission: Submission, idempotencyKey: string | undefined): Promise<Task> {
    const id = idempotencyKey === undefined ? ulid() : idFor(caller.id, idempotencyKey);
    const inventory = await this.placements.inventoryFor(caller);
    const command = {
      id,
      submitter: caller.id,
      submission,
      inventory,
      workersAbout: this.desk.workersAbout(),
    };
    return viewOf(await this.commands.begin(id, caller.metadata, (task) => submit(task, command)));
  }

  get(id: string): Task {
    return viewOf(this.tasks.require(id));
  }

  /** A page ends early once it is large, so that a few long results cannot make it huge. */
  page(actor: string, { state, cursor, limit = DEFAULT_PAGE_ENTRIES }: QueryOf<'GET tasks'>): TaskPage {
    const { from, next } = listCursor(actor, `tasks ${state ?? 'all'}`, cursor);
    const items: Task[] = [];
    let size = 0;
    for (const { id, position } of this.list.newest(state, from, limit + 1)) {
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

  async cancel(id: string, caller: Caller): Promise<Task> {
    return viewOf(await this.commands.execute(id, caller.metadata, cancel));
  }

  async takeResult(id: string, caller: Caller, result: Result): Promise<Task> {
    if (result.task !== id)
      throw new DecklogError('invalid_input', 'result.task is not the task of this route');
    let reason: string | undefined;
    const task = await this.commands.execute(id, caller.metadata, (held, at) => {
      const verdict = judgeResult(held, result, caller.id, at);
      reason = verdict.refusal;
      return verdict.events;
    });
    if (reason === undefined) return viewOf(task);
    const { worker, fence, attempt } = result;
    this.log.warn({ task: id, actor: caller.id, worker, fence, attempt, reason }, 'A result was refused');
    throw new DecklogError('conflict', `The result was refused: ${reason}.`);
  }
}

/** The same key leads to the same stream, whose first append decides between racing repeats on any server. */
function idFor(actor: string, idempotencyKey: string): string {
  const hex = digestOf(['task', actor, idempotencyKey]);
  return uuidToULID(hex.replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, '$1-$2-$3-$4-$5'));
}
