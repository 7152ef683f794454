import { Injectable } from '@nestjs/common';
import { ulid } from 'ulid';
import type { Caller } from '../../api/index.js';
import { newExecutionId } from '../../contracts/executions/protocol.js';
import { Heartbeat } from '../../contracts/tasks/claim.js';
import {
  MAX_CLAIM_WAIT_SECONDS,
  type Claim,
  type ClaimRequest,
  type Lease,
  type ResumeRequest,
  type WorkerKind,
} from '../../contracts/tasks/index.js';
import { Settings } from '../../settings/index.js';
import { claim, renewLease, resume, withdrawClaim, type Claimant } from '../domain/claims.js';
import { attemptOf, runningAttempt, type HeldTask } from '../domain/task.js';
import { TaskDrains } from '../processes/task-drains.js';
import { TaskList, Tasks } from '../projections/tasks.js';
import { TaskCommands } from '../task-commands.js';

/** A worker that is alive calls at least once in each long poll. */
const ABSENT_AFTER_MS = 1.5 * MAX_CLAIM_WAIT_SECONDS * 1000;

/** Hands tasks to workers, oldest first, and keeps their leases. */
@Injectable()
export class ClaimDesk {
  /** Only spares workers a race on this server. What makes a claim exclusive is the task's stream. */
  private readonly beingClaimed = new Set<string>();
  private readonly lastHeard = new Map<WorkerKind, number>();

  constructor(
    private readonly commands: TaskCommands,
    private readonly tasks: Tasks,
    private readonly list: TaskList,
    private readonly drains: TaskDrains,
    private readonly settings: Settings,
  ) {}

  async claim(caller: Caller, request: ClaimRequest, signal: AbortSignal): Promise<Claim | null> {
    const { worker, kind, waitSeconds = 0 } = request;

    const patience = { deadline: Date.now() + waitSeconds * 1000, signal };
    this.lastHeard.set(kind, Date.now());
    while (!signal.aborted) {
      const id = this.drains
        .claimable(kind, this.beingClaimed.size + 1)
        .find((free) => !this.beingClaimed.has(free));
      if (id !== undefined) {
        const won = await this.tryToClaim(id, caller, worker);
        if (won) return won;
      } else if (!(await this.tasks.nextChange((task) => !runningAttempt(task), patience))) break;
    }
    return null;
  }

  async resume(id: string, caller: Caller, { worker, fence }: ResumeRequest): Promise<Claim> {
    const claimant = this.claimant(caller, worker);
    const task = await this.commands.execute(id, caller.metadata, (held, at) =>
      resume(held, { ...claimant, fence }, at),
    );
    return claimOf(task, claimant);
  }

  async heartbeat(id: string, caller: Caller, ref: Heartbeat): Promise<Lease> {
    const task = await this.commands.execute(id, caller.metadata, (held, at) =>
      renewLease(held, { ...ref, actor: caller.id }, this.settings.taskLeaseSeconds, at),
    );
    this.lastHeard.set(task.spec.kind, Date.now());
    return {
      leaseExpiresAt: task.leaseExpiresAt as string,
      cancelRequested: task.cancelRequestedAt !== null,
    };
  }

  /** As far as this server has heard. Its own worker asks only when there is work, so it counts unheard. */
  workersAbout(): WorkerKind[] {
    const heard = [...this.lastHeard].filter(([, time]) => Date.now() - time < ABSENT_AFTER_MS);
    return [...heard.map(([kind]) => kind), ...(this.settings.worker === 'on' ? (['cli'] as const) : [])];
  }

  private async tryToClaim(id: string, caller: Caller, worker: string): Promise<Claim | null> {
    const claimant = this.claimant(caller, worker);
    this.beingClaimed.add(id);
    try {
      const task = await this.commands.execute(id, caller.metadata, (held, at) => claim(held, claimant, at));
      if (runningAttempt(task)?.id !== claimant.id) return null;
      // The read models now hold all that the log has before the claim. A drain or a rival that is not there will see it.
      if (!this.drains.holdsTask(task.spec) && !this.list.rivalOf(task)) return claimOf(task, claimant);
      await this.commands.execute(id, caller.metadata, (held) => withdrawClaim(held, claimant.id));
      return null;
    } finally {
      this.beingClaimed.delete(id);
    }
  }

  private claimant({ id: actor }: Caller, worker: string): Claimant {
    const execution = newExecutionId();
    return { id: ulid(), actor, worker, execution, leaseSeconds: this.settings.taskLeaseSeconds };
  }
}

function claimOf(task: HeldTask, { id: attempt, execution, leaseSeconds }: Claimant): Claim {
  const { fence } = attemptOf(task, attempt);
  const leaseExpiresAt = task.leaseExpiresAt as string;
  return { task: task.id, fence, attempt, leaseExpiresAt, leaseSeconds, execution, spec: task.spec };
}
