import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { DecklogError } from '../../../libs/contracts/index.js';
import type { Check, CheckRequest } from '../../../libs/contracts/tasks/index.js';
import {
  abandonCheck,
  attemptOf,
  finishCheck,
  orderCheck,
  type HeldTask,
  type OrderedCheck,
} from '../../../libs/tasks/index.js';
import type { Caller } from '../access/access.guard.js';
import { Actors } from '../access/actors.js';
import { systemMetadata } from '../access/system-metadata.js';
import { Hosts } from '../hosting/hosts.js';
import { Placements } from '../hosting/placements.js';
import { ReadModels } from '../storage/read-models.js';
import { isOver, nextChange } from './next-change.js';
import { TaskCommands } from './task-commands.js';

/** Shorter than the minute after which proxies commonly drop a silent request. */
const POLL_MS = 45_000;

/** A worker orders a check in the task's stream, and the server of the workspace's host has it run. */
@Injectable()
export class AttemptChecks {
  constructor(
    private readonly commands: TaskCommands,
    private readonly placements: Placements,
    private readonly actors: Actors,
    private readonly readModels: ReadModels,
    private readonly hosts: Hosts,
  ) {}

  /** Null if the check has not finished yet. Asking again does not run it again. */
  async request(
    id: string,
    caller: Caller,
    request: CheckRequest,
    signal: AbortSignal,
  ): Promise<Check | null> {
    const { command, ...ref } = request;
    const patience = { deadline: Date.now() + POLL_MS, signal };
    const hostOfWorkspace = await this.hostFor(this.commands.require(id));
    await this.commands.execute(id, caller.metadata, (task, at) => {
      const attempt = task.attempts.find((one) => one.id === ref.attempt);
      const host = attempt?.liveConversation?.placement.host ?? hostOfWorkspace;
      const check = {
        id: randomUUID(),
        command,
        host,
        incarnation: this.hosts.known.get(host)?.incarnation ?? '',
      };
      return orderCheck(task, { ...ref, actor: caller.id }, check, at);
    });
    while (true) {
      const { checks, liveCheck } = attemptOf(this.commands.require(id), ref.attempt);
      const finished = checks.find((check) => check.command === command);
      if (finished || !liveCheck || isOver(patience)) return finished ?? null;
      await nextChange(this.readModels.tasks.projection.changes, (change) => change.id === id, patience);
    }
  }

  isHere({ host }: OrderedCheck): boolean {
    return this.hosts.held(host) !== undefined;
  }

  /** Nobody will ever say that it has ended, and the task must not wait for that. */
  isLost({ host, incarnation }: OrderedCheck): boolean {
    const known = this.hosts.known.get(host);
    // A host that starts ends what its last process left, before it joins.
    return known !== undefined && (known.standing === 'forgotten' || known.incarnation !== incarnation);
  }

  async run(task: HeldTask, attempt: string, { id, command, host }: OrderedCheck): Promise<void> {
    const { workspace, isolation, timeoutSeconds } = task.spec;
    const worktree = isolation === 'worktree' ? attemptOf(task, attempt).conversation : null;
    const outcome = await this.hosts.ask(host).runCheck({
      id,
      command,
      workspace: workspace as string,
      ...(worktree !== null && { worktree }),
      timeoutSeconds,
    });
    await this.commands.execute(task.id, systemMetadata('reactor'), (held) =>
      finishCheck(held, attempt, { command, ...outcome }),
    );
  }

  async end(task: HeldTask, attempt: string, check: OrderedCheck): Promise<void> {
    if (!this.isLost(check)) await this.hosts.ask(check.host).endCheck(check.id);
    await this.commands.execute(task.id, systemMetadata('reactor'), (held) => abandonCheck(held, attempt));
  }

  /** A check is shell access on the submitter's behalf, who may have lost it while the task waited. */
  private hostFor({ submitter, spec: { workspace } }: HeldTask): Promise<string> {
    if (workspace === null) throw new DecklogError('refused', 'Only a task with a workspace has checks.');
    const role = this.actors.require(submitter).role ?? 'guest';
    return this.placements.hostOfWorkspace({ id: submitter, role }, workspace);
  }
}
