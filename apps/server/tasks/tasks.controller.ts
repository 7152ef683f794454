import { Body, Controller, Get, Headers, Param, Post, Query } from '@nestjs/common';
import { ApiBody, ApiHeader, ApiTags } from '@nestjs/swagger';
import { label } from '../../../libs/contracts/index.js';
import {
  Submission,
  Task,
  TASK_STATES,
  TaskPage,
  type TaskState,
} from '../../../libs/contracts/tasks/index.js';
import { requireValid } from '../../../libs/contracts/validation.js';
import { CalledBy, type Caller } from '../access/access.guard.js';
import { PagingQuery } from '../conversations/paging-query.js';
import { ChoiceField } from '../http/field-rules.js';
import { MEMBERS, Route } from '../http/route.js';
import { StoresContent } from '../limits/storage-quota.js';
import { TaskBoard } from './task-board.js';
import { TASK_READERS } from './task-roles.js';

const IdempotencyKey = label(256);

class TaskQuery extends PagingQuery {
  @ChoiceField(TASK_STATES, { optional: true }) state?: TaskState;
}

@ApiTags('Tasks')
@Controller('api/v1/tasks')
export class TasksController {
  constructor(private readonly board: TaskBoard) {}

  @Post()
  @Route(MEMBERS, 'Submit a task', Task)
  @ApiBody({ schema: Submission as object })
  @ApiHeader({ name: 'Idempotency-Key', required: false })
  @StoresContent()
  submit(
    @CalledBy() caller: Caller,
    @Body() body: unknown,
    @Headers() { 'idempotency-key': key }: Record<string, string | undefined>,
  ): Promise<Task> {
    if (key !== undefined) requireValid(IdempotencyKey, key, 'Idempotency-Key');
    return this.board.submit(caller, requireValid(Submission, body, 'task'), key);
  }

  @Get()
  @Route(TASK_READERS, 'List tasks, newest first', TaskPage)
  list(@CalledBy() caller: Caller, @Query() { state, cursor, limit }: TaskQuery): TaskPage {
    return this.board.page(caller.id, state, cursor, limit);
  }

  @Get(':id')
  @Route(TASK_READERS, 'Get a task, with its attempts and their results', Task)
  get(@Param('id') id: string): Task {
    return this.board.get(id);
  }

  @Post(':id/cancel')
  @Route(MEMBERS, 'Cancel a task, and force-stop its agent', Task)
  cancel(@CalledBy() caller: Caller, @Param('id') id: string): Promise<Task> {
    return this.board.cancel(id, caller);
  }
}
