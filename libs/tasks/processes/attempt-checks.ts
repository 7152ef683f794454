import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import type { Caller } from '../../api/index.js';
import { DecklogError } from '../../contracts/index.js';
import type { Check, CheckRequest } from '../../contracts/tasks/index.js';
import { systemMetadata } from '../../event-sourcing/index.js';
import { Hosts, Placements } from '../../hosts/index.js';
import { abandonCheck, finishCheck, orderCheck } from '../domain/claims.js';
import { attemptOf, type HeldTask, type OrderedCheck } from '../domain/task.js';
import { Tasks } from '../projections/tasks.js';
import { TaskCommands } from '../task-commands.js';

/** Shorter than the minute after which proxies commonly drop a silent request. */
const POLL_MS = 45_000;

/** A worker orders a check in the task's stream, and the server of the workspace's host has it run. */
@Injectable()
export class AttemptChecks {
  constructor(
    private readonly commands: TaskCommands,
    private readonly placements: Placements,

    private readonly tasks: Tasks,
    private readonly hosts: Hosts,
  ) {}

  /** Null if the check has not finished yet. Asking again does not run it again. */
  async request(
    id: string,
    caller: Caller,
    request: CheckRequest,
    signal: AbortSignal,
  ): Promise<Check | null> {
    const { command, round = 1, ...ref } = request;
    const patience = { deadline: Date.now() + POLL_MS, signal };
    const hostOfWorkspace = await this.hostFor(this.tasks.require(id));
    await this.commands.execute(id, caller.metadata, (task, at) => {
      const attempt = task.attempts.find((one) => one.id === ref.attempt);
      const host = attempt?.liveConversation?.placement.host ?? hostOfWorkspace;
      const incarnation = this.hosts.known.get(host)?.incarnation ?? '';
      return orderCheck(
        task,
        { ...ref, actor: caller.id },
        { id: randomUUID(), command, round, host, incarnation },
        at,
      );
    });
    while (true) {
      const { checks, liveCheck } = attemptOf(this.tasks.require(id), ref.attempt);
      const finished = checks.find((check) => check.command === command && check.round === round);
      if (finished) return { command, exit: finished.exit, output: finished.output };
      if (!liveCheck) return null;
      if (!(await this.tasks.nextChange((task) => task.id === id, patience))) return null;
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
    const { conversation } = attemptOf(task, attempt);
    const outcome = await this.hosts.ask(host).runCheck({
      id,
      command,
      workspace: workspace as string,
      ...(conversation !== null &&
        (isolation === 'worktree' ? { worktree: conversation } : { conversation })),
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

  private hostFor(task: HeldTask): Promise<string> {
    const { workspace } = task.spec;
    if (workspace === null) throw new DecklogError('refused', 'Only a task with a workspace has checks.');
    return this.placements.hostOfWorkspace(this.commands.submitterOf(task), workspace);
  }
}
