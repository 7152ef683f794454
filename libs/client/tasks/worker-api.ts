import type { CatalogueItem } from '../../contracts/index.js';
import type {
  Check,
  Claim,
  ClaimRef,
  ClaimRequest,
  Lease,
  Result,
  ResumeRequest,
  Task,
} from '../../contracts/tasks/index.js';
import { call, unreachable } from '../http/transport.js';
import type { ClientOptions } from '../options.js';

/** Enough of a claim to act on its authority. */
export type HeldClaim = ClaimRef & { task: string };

/** The task routes that a worker uses. Once its claim is not the current one, each fails with `conflict`. */
export class WorkerApi {
  constructor(private readonly options: ClientOptions) {}

  /** Null if no task was free within `waitSeconds`. */
  claim(request: ClaimRequest, signal?: AbortSignal): Promise<Claim | null> {
    return this.post(['claim'], request, signal);
  }

  heartbeat({ task, fence, attempt }: HeldClaim, signal?: AbortSignal): Promise<Lease> {
    return this.post([task, 'heartbeat'], { fence, attempt }, signal);
  }

  resume(task: string, request: ResumeRequest): Promise<Claim> {
    return this.post([task, 'resume'], request);
  }

  /** The one conversation of a `cli` attempt, started by the first call. */
  openConversation({ task, fence, attempt }: HeldClaim, signal?: AbortSignal): Promise<CatalogueItem> {
    return this.post([task, 'conversation'], { fence, attempt }, signal);
  }

  /** Runs one of the task's checks in its workspace, once in an attempt, and waits for its end. */
  async runCheck({ task, fence, attempt }: HeldClaim, command: string, signal?: AbortSignal): Promise<Check> {
    while (true) {
      const check = await this.post<Check | null>([task, 'checks'], { fence, attempt, command }, signal);
      if (check) return check;
    }
  }

  sendResult(result: Result, signal?: AbortSignal): Promise<Task> {
    return this.post([result.task, 'result'], result, signal);
  }

  private async post<Answer>(path: string[], body: object, signal?: AbortSignal): Promise<Answer> {
    const response = await call(this.options, { method: 'POST', path: ['tasks', ...path], body, signal });
    if (response.status === 204) return null as Answer;
    return (await response.json().catch((cause: unknown) => {
      throw unreachable(this.options, cause);
    })) as Answer;
  }
}
