import { Inject, Injectable } from '@nestjs/common';
import type { Logger } from 'pino';
import { ulid, uuidToULID } from 'ulid';
import { digestOf } from '../../../libs/contracts/digest.js';
import { DecklogError } from '../../../libs/contracts/index.js';
import type { Result, Submission, Task, TaskPage, TaskState } from '../../../libs/contracts/tasks/index.js';
import { decodeCursor, encodeCursor } from '../../../libs/event-sourcing/index.js';
import { cancel, judgeResult, submit, viewOf } from '../../../libs/tasks/index.js';
import type { Caller } from '../access/access.guard.js';
import { Placements } from '../hosting/placements.js';
import { LOGGER } from '../startup/resources.js';
import { ReadModels } from '../storage/read-models.js';
import { ClaimDesk } from './claim-desk.js';
import { TaskCommands } from './task-commands.js';

const MAX_PAGE_CODE_UNITS = 2 * 1024 * 1024;

/** Where tasks come in, are looked up, and end. */
@Injectable()
export class TaskBoard {
  constructor(
    private readonly commands: TaskCommands,
    private readonly desk: ClaimDesk,
    private readonly placements: Placements,
    private readonly readModels: ReadModels,
    @Inject(LOGGER) private readonly log: Logger,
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
    return viewOf(this.commands.require(id));
  }

  /** A page ends early once it is large, so that a few long results cannot make it huge. */
  page(actor: string, state: TaskState | undefined, cursor: string, limit: number): TaskPage {
    const owner = { actor, purpose: `tasks ${state ?? 'all'}`, stream: '$all' };
    const from = cursor ? decodeCursor(cursor, owner, 0).offset : Number.MAX_SAFE_INTEGER;
    const items: Task[] = [];
    let size = 0;
    for (const { id, position } of this.readModels.tasks.newest(state, from, limit + 1)) {
      if (items.length === limit || size > MAX_PAGE_CODE_UNITS)
        return { items, nextCursor: encodeCursor(owner, { snapshot: 0, offset: position }) };
      items.push(this.get(id));
      size += JSON.stringify(items.at(-1)).length;
    }
    return { items, nextCursor: null };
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
