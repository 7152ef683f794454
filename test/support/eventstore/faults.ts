import { Metadata, status, type StatusObject } from '@grpc/grpc-js';

/** `inAnswer` is the type of message by which the server gives it inside the answer to an append. */
export type Failure = Partial<StatusObject> & { inAnswer?: string };

/** What the server does in place of its answer: nothing, end the call with OK, or fail it. */
export type Ending = 'silence' | 'clean-end' | Failure;

export interface Fault {
  ending: Ending;
  /** For an append: it is stored first, and only the answer is lost. */
  stored?: boolean;
  /** For a read or subscription: this many events are sent first. */
  afterEvents?: number;
}

export type CallKind = 'append' | 'read' | 'subscribe';

const NO_DETAILS = 'google.protobuf.Empty';

export const UNAVAILABLE: Failure = {
  code: status.UNAVAILABLE,
  details: 'Server Is Not Ready',
  inAnswer: NO_DETAILS,
};
export const WRITE_TIMEOUT: Failure = { details: 'Timeout', inAnswer: 'event_store.client.Timeout' };
export const NO_LEADER: Failure = {
  code: status.UNKNOWN,
  details: 'No leader info available in response',
  inAnswer: NO_DETAILS,
};
export const INTERNAL: Failure = { code: status.INTERNAL, details: 'Internal error' };
export const DENIED: Failure = {
  ...exception(status.PERMISSION_DENIED, 'access-denied'),
  inAnswer: 'event_store.client.AccessDenied',
};

export function notLeader(leaderPort: number): Failure {
  const leader = { 'leader-endpoint-host': '127.0.0.1', 'leader-endpoint-port': leaderPort };
  return exception(status.NOT_FOUND, 'not-leader', leader);
}

export function tombstoned(stream: string): Failure {
  return exception(status.FAILED_PRECONDITION, 'stream-deleted', { 'stream-name': stream });
}

function exception(code: status, name: string, trailers: Record<string, string | number> = {}): Failure {
  const metadata = new Metadata();
  for (const [key, value] of Object.entries({ exception: name, ...trailers }))
    metadata.set(key, String(value));
  return { code, details: name, metadata };
}

export class Faults {
  private readonly planned = new Map<CallKind, { fault: Fault; times: number }>();

  /** Applies to the next calls of that kind, in place of any earlier plan. */
  inject(kind: CallKind, fault: Fault, times = 1): void {
    this.planned.set(kind, { fault, times });
  }

  clear(): void {
    this.planned.clear();
  }

  take(kind: CallKind): Fault | undefined {
    const plan = this.planned.get(kind);
    return plan && plan.times-- > 0 ? plan.fault : undefined;
  }
}
