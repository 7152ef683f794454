import type { SeatOffer, Spent, WorkspaceOffer } from '../../contracts/index.js';
import type { Attempt, TaskSpec, TaskState } from '../../contracts/tasks/index.js';
import { Task } from '../../contracts/tasks/task.js';

export type Ending = Extract<TaskState, 'completed' | 'failed' | 'cancelled'>;

/** All that it takes to start an attempt's conversation, so that any server can finish doing so. */
export interface Authorisation {
  conversation: string;
  placement: { host: string; incarnation: string; seat: SeatOffer; workspace: WorkspaceOffer };
  /** If the conversation is an earlier attempt's: the run that this one's follows, and what its host had of that. */
  follows?: { run: string; hasSession: boolean; remembers: boolean };
}

export interface OrderedCheck {
  id: string;
  command: string;
  round: number;
  host: string;
  /** The one start of the host that may run it. A later one cannot know whether it has run. */
  incarnation: string;
}

export interface HeldAttempt extends Attempt {
  /** Kept until the conversation is known to have stopped. */
  liveConversation: Authorisation | null;
  /** Kept until the check has finished, or its processes were ended. */
  liveCheck: OrderedCheck | null;
  hasAbandonedCheck: boolean;
}

export interface HeldTask extends Pick<Task, 'lastFence' | 'keptBy' | 'blockedBy' | 'change' | 'landing'> {
  id: string;
  spec: TaskSpec;
  submitter: string;
  /** The id of the submitter's token, if the log has it. */
  token?: string;
  submittedAt: string;
  /** Tells a repeated submission from another that reuses its idempotency key. */
  submissionDigest: string;
  warnings: string[];
  cancelRequestedAt: string | null;
  attempts: HeldAttempt[];
  /** Null while no attempt runs. */
  leaseExpiresAt: string | null;
  retryAt: string | null;
  ending: Ending | null;
  /** When it last ended. */
  endedAt: string | null;
  storedRefusals: number;
  /** True until the tasks that it comes after are completed. */
  awaitsOthers: boolean;
  /** True from a retry that asks for it, until there is a new conversation. */
  startsAfresh: boolean;
  /** By `api` attempts. A conversation counts its own. */
  spent: Spent;
}

export function runningAttempt({ attempts }: HeldTask): HeldAttempt | undefined {
  return attempts.find(({ state }) => state === 'running');
}

export function fenceOf({ attempts }: HeldTask): number {
  return attempts.at(-1)?.fence ?? 0;
}

/** Oldest first, each once. The last has the task's work. */
export function conversationsOf({ attempts }: HeldTask): string[] {
  return [...new Set(attempts.flatMap(({ conversation }) => conversation ?? []))];
}

/** The attempts that may do no more work, but whose agent or check may still be running. */
export function attemptsToStop({ attempts, cancelRequestedAt }: HeldTask): HeldAttempt[] {
  return attempts
    .filter(({ state }) => state !== 'running' || cancelRequestedAt !== null)
    .filter(({ liveConversation, liveCheck }) => liveConversation ?? liveCheck);
}

/** `queued` and `cancelled` both promise that nothing runs, so they wait for the proof. A verdict does not. */
export function stateOf(task: HeldTask): TaskState {
  if (runningAttempt(task)) return 'running';
  if (task.ending === 'completed' || task.ending === 'failed') return task.ending;
  return attemptsToStop(task).length > 0 ? 'stopping' : (task.ending ?? 'queued');
}

export function secondsAfter(time: string, seconds: number): string {
  return new Date(Date.parse(time) + seconds * 1000).toISOString();
}

/** For ids that come from events or from the state, where a miss is a bug and not a bad request. */
export function attemptOf({ attempts }: HeldTask, id: string): HeldAttempt {
  const attempt = attempts.find((candidate) => candidate.id === id);
  if (!attempt) throw new Error(`The task has no attempt ${id}.`);
  return attempt;
}
