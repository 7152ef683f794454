/* eslint-disable @typescript-eslint/explicit-function-return-type -- The table of routes gives each answer's type. */
import { Heartbeat } from '../../contracts/tasks/claim.js';
import type { ClaimRef, ClaimRequest, Result, ResumeRequest } from '../../contracts/tasks/index.js';
import type { ClientOptions } from '../options.js';
import { request } from './transport.js';

/** Enough of a claim to act on its authority. */
type HeldClaim = ClaimRef & { task: string };

/** The task routes that a worker uses. Once its claim is not the current one, each fails with `conflict`. */
export class WorkerApi {
  constructor(private readonly options: ClientOptions) {}

  /** Null if no task was free within `waitSeconds`. */
  claim = (body: ClaimRequest, signal?: AbortSignal) =>
    request(this.options, 'POST tasks/claim', { body, signal });
  heartbeat = (claim: HeldClaim & Heartbeat, signal?: AbortSignal) =>
    request(
      this.options,
      'POST tasks/:id/heartbeat',
      under(claim, { waitedSeconds: claim.waitedSeconds }, signal),
    );
  resume = (id: string, body: ResumeRequest) =>
    request(this.options, 'POST tasks/:id/resume', { params: { id }, body });
  /** The one conversation of a `cli` attempt, started by the first call. */
  openConversation = (claim: HeldClaim, signal?: AbortSignal) =>
    request(this.options, 'POST tasks/:id/conversation', under(claim, {}, signal));
  sendResult = (body: Result, signal?: AbortSignal) =>
    request(this.options, 'POST tasks/:id/result', { params: { id: body.task }, body, signal });

  /** Runs one of the task's checks in its workspace, once in a round, and waits for its end. */
  async runCheck(claim: HeldClaim & { round?: number }, command: string, signal?: AbortSignal) {
    while (true) {
      const check = await request(
        this.options,
        'POST tasks/:id/checks',
        under(claim, { command, round: claim.round }, signal),
      );
      if (check) return check;
    }
  }
}

function under<More>({ task, fence, attempt }: HeldClaim, more: More, signal?: AbortSignal) {
  return { params: { id: task }, body: { fence, attempt, ...more }, signal };
}
