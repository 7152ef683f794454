import { Body, Controller, Param, Post, Req, Res } from '@nestjs/common';
import { ApiBody, ApiNoContentResponse, ApiTags } from '@nestjs/swagger';
import type { FastifyReply } from 'fastify';
import { CatalogueItem } from '../../../libs/contracts/index.js';
import {
  Check,
  CheckRequest,
  Claim,
  ClaimRef,
  ClaimRequest,
  Lease,
  Result,
  ResumeRequest,
  Task,
} from '../../../libs/contracts/tasks/index.js';
import { parseResult } from '../../../libs/contracts/tasks/parse-result.js';
import { requireValid } from '../../../libs/contracts/validation.js';
import { CalledBy, type Caller } from '../access/access.guard.js';
import { bodyTextOf } from '../http/json-bodies.js';
import { Route } from '../http/route.js';
import { AttemptChecks } from './attempt-checks.js';
import { AttemptConversations } from './attempt-conversations.js';
import { ClaimDesk } from './claim-desk.js';
import { TaskBoard } from './task-board.js';
import { WORKERS } from './task-roles.js';

@ApiTags('Workers')
@Controller('api/v1/tasks')
export class WorkersController {
  constructor(
    private readonly desk: ClaimDesk,
    private readonly conversations: AttemptConversations,
    private readonly checks: AttemptChecks,
    private readonly board: TaskBoard,
  ) {}

  @Post('claim')
  @Route(WORKERS, 'Claim the oldest free task of a kind', Claim)
  @ApiBody({ schema: ClaimRequest as object })
  @ApiNoContentResponse({ description: 'No task was free within waitSeconds.' })
  claim(@CalledBy() caller: Caller, @Body() body: unknown, @Res() reply: FastifyReply): Promise<void> {
    const request = requireValid(ClaimRequest, body, 'claim');
    return longPoll(reply, (signal) => this.desk.claim(caller, request, signal));
  }

  @Post(':id/heartbeat')
  @Route(WORKERS, 'Renew the lease, and learn of a cancel', Lease)
  @ApiBody({ schema: ClaimRef as object })
  heartbeat(@CalledBy() caller: Caller, @Param('id') id: string, @Body() body: unknown): Promise<Lease> {
    return this.desk.heartbeat(id, caller, requireValid(ClaimRef, body, 'heartbeat'));
  }

  @Post(':id/resume')
  @Route(WORKERS, 'Start a new attempt under a fence whose lease you still hold', Claim)
  @ApiBody({ schema: ResumeRequest as object })
  resume(@CalledBy() caller: Caller, @Param('id') id: string, @Body() body: unknown): Promise<Claim> {
    return this.desk.resume(id, caller, requireValid(ResumeRequest, body, 'resume'));
  }

  @Post(':id/conversation')
  @Route(WORKERS, "Start the attempt's one conversation, or get it again", CatalogueItem)
  @ApiBody({ schema: ClaimRef as object })
  open(@CalledBy() caller: Caller, @Param('id') id: string, @Body() body: unknown): Promise<CatalogueItem> {
    return this.conversations.open(id, caller, requireValid(ClaimRef, body, 'claim'));
  }

  @Post(':id/checks')
  @Route(WORKERS, "Run one of the task's checks in its workspace, once in an attempt", Check)
  @ApiBody({ schema: CheckRequest as object })
  @ApiNoContentResponse({ description: 'The check has not finished. Ask again.' })
  check(
    @CalledBy() caller: Caller,
    @Param('id') id: string,
    @Body() body: unknown,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    const request = requireValid(CheckRequest, body, 'check');
    return longPoll(reply, (signal) => this.checks.request(id, caller, request, signal));
  }

  @Post(':id/result')
  @Route(WORKERS, 'End the attempt with a result-v1 document', Task)
  @ApiBody({ schema: Result as object })
  result(
    @CalledBy() caller: Caller,
    @Param('id') id: string,
    @Req() { rawBody }: { rawBody?: Buffer },
  ): Promise<Task> {
    return this.board.takeResult(id, caller, parseResult(bodyTextOf(rawBody)));
  }
}

/** Tells the wait when the caller hangs up, so that no task is claimed for a worker that has gone. */
async function longPoll(
  reply: FastifyReply,
  wait: (signal: AbortSignal) => Promise<object | null>,
): Promise<void> {
  const hungUp = new AbortController();
  if (reply.raw.destroyed) hungUp.abort();
  reply.raw.once('close', () => hungUp.abort());
  const answer = await wait(hungUp.signal);
  void (answer ? reply.send(answer) : reply.status(204).send());
}
