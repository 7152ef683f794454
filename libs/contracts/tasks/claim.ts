import { Type, type Static } from '@sinclair/typebox';
import { closed, Id, integer, label, Time } from '../chat/primitives.js';
import { Fence, RESULT_LIMITS, Ulid, WorkerKind, WorkerName } from './result.js';
import { TaskSpec } from './task.js';

export const MAX_CLAIM_WAIT_SECONDS = 60;

export const ClaimRequest = closed({
  worker: WorkerName,
  kind: WorkerKind,
  waitSeconds: Type.Optional(Type.Number({ minimum: 0, maximum: MAX_CLAIM_WAIT_SECONDS })),
});
export type ClaimRequest = Static<typeof ClaimRequest>;

export const Claim = closed({
  task: Ulid,
  fence: Fence,
  attempt: Ulid,
  leaseExpiresAt: Time,
  /** The length of the lease, so that a worker can pace its heartbeats without comparing clocks. */
  leaseSeconds: integer(1),
  /** The id under which the worker reports the attempt. */
  execution: Id,
  spec: TaskSpec,
});
export type Claim = Static<typeof Claim>;

/** Names the claim on whose authority a worker calls. */
export const ClaimRef = closed({ fence: Fence, attempt: Ulid });
export type ClaimRef = Static<typeof ClaimRef>;

export const Heartbeat = closed({
  ...ClaimRef.properties,
  /** How long the attempt has waited for people in all, which does not count towards its timeout. */
  waitedSeconds: Type.Optional(integer(0, 10 ** 9)),
});
export type Heartbeat = Static<typeof Heartbeat>;

export const Lease = closed({ leaseExpiresAt: Time, cancelRequested: Type.Boolean() });
export type Lease = Static<typeof Lease>;

export const ResumeRequest = closed({ worker: WorkerName, fence: Fence });
export type ResumeRequest = Static<typeof ResumeRequest>;

export const CheckRequest = closed({
  ...ClaimRef.properties,
  command: label(RESULT_LIMITS.command),
  round: Type.Optional(integer(1, 100)),
});
export type CheckRequest = Static<typeof CheckRequest>;
