import type { FastifyReply } from 'fastify';
import { bodyTextOf, Routes, type Handlers } from '../../api/index.js';
import { label } from '../../contracts/index.js';
import { parseResult } from '../../contracts/tasks/parse-result.js';
import { requireValid } from '../../contracts/validation.js';
import { AttemptChecks } from '../processes/attempt-checks.js';
import { AttemptConversations } from '../processes/attempt-conversations.js';
import { ClaimDesk } from './claim-desk.js';
import { TaskBoard } from './task-board.js';

const IdempotencyKey = label(256);

@Routes()
export class TaskRoutes {
  constructor(
    private readonly board: TaskBoard,
    private readonly desk: ClaimDesk,
    private readonly conversations: AttemptConversations,
    private readonly checks: AttemptChecks,
  ) {}

  readonly handlers: Handlers = {
    'POST tasks': ({ caller, body, request }) => {
      const key = request.headers['idempotency-key'];
      return this.board.submit(
        caller,
        body,
        key === undefined ? key : requireValid(IdempotencyKey, key, 'Idempotency-Key'),
      );
    },
    'GET tasks': ({ caller, query }) => this.board.page(caller.id, query),
    'GET tasks/:id': ({ id }) => this.board.get(id),
    'POST tasks/:id/cancel': ({ caller, id }) => this.board.cancel(id, caller),

    'POST tasks/claim': ({ caller, body, reply }) => this.desk.claim(caller, body, hangUpOf(reply)),
    'POST tasks/:id/heartbeat': ({ caller, id, body }) => this.desk.heartbeat(id, caller, body),
    'POST tasks/:id/resume': ({ caller, id, body }) => this.desk.resume(id, caller, body),
    'POST tasks/:id/conversation': ({ caller, id, body }) => this.conversations.open(id, caller, body),
    'POST tasks/:id/checks': ({ caller, id, body, reply }) =>
      this.checks.request(id, caller, body, hangUpOf(reply)),
    'POST tasks/:id/result': ({ caller, id, request }) =>
      this.board.takeResult(id, caller, parseResult(bodyTextOf(request.body as Buffer | undefined))),
  };
}

/** Ends a long poll when its caller has gone, so that no task is claimed for a worker that is no longer there. */
function hangUpOf({ raw }: FastifyReply): AbortSignal {
  const hungUp = new AbortController();
  if (raw.destroyed) hungUp.abort();
  raw.once('close', () => hungUp.abort());
  return hungUp.signal;
}
