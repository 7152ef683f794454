import { Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { startWith } from 'rxjs';
import { Logger, Process, systemMetadata, type Work } from '../../event-sourcing/index.js';
import { Hosts } from '../../hosts/index.js';
import { decideDueCommand, nextCommandAt } from '../domain/claims.js';
import type { TaskEvent } from '../domain/decider.js';
import { followOrder } from '../domain/submissions.js';
import { attemptsToStop, type HeldTask } from '../domain/task.js';
import { Tasks } from '../projections/tasks.js';
import { TaskCommands } from '../task-commands.js';
import { AttemptChecks } from './attempt-checks.js';
import { AttemptConversations } from './attempt-conversations.js';

/** Does what each task's state calls for: it lapses leases, ends backoffs, keeps the order, runs checks, and stops what an attempt left running. */
@Injectable()
export class TaskProcess extends Process implements OnApplicationBootstrap {
  constructor(
    private readonly commands: TaskCommands,
    private readonly tasks: Tasks,
    private readonly conversations: AttemptConversations,
    private readonly checks: AttemptChecks,
    private readonly hosts: Hosts,
    log: Logger,
  ) {
    super(log);
  }

  onApplicationBootstrap(): void {
    this.tasks.changes.subscribe(({ id, state, events }) => {
      void this.wake(id);
      if (state.ending === null && !events.some(({ type }) => type === 'task-retried')) return;
      for (const other of this.tasks.withPendingWork())
        if (this.tasks.find(other)?.spec.after.includes(id)) void this.wake(other);
    });
    this.hosts.changes.pipe(startWith(null)).subscribe(() => {
      for (const id of this.tasks.withPendingWork()) void this.wake(id);
    });
  }

  protected override workOf(id: string): Work[] {
    const task = this.tasks.find(id);
    if (!task) return [];
    const work: Work[] = [];
    const dueAt = nextCommandAt(task);
    if (dueAt !== null)
      work.push({
        key: id,
        dueAt: Date.parse(dueAt),
        run: () => this.commands.execute(id, systemMetadata('reactor'), decideDueCommand),
      });
    const follow = (held: HeldTask): TaskEvent[] => followOrder(held, (other) => this.tasks.find(other));
    if (follow(task).length > 0)
      work.push({
        key: `follow ${id}`,
        run: () => this.commands.execute(id, systemMetadata('reactor'), follow),
      });
    const toStop = attemptsToStop(task);
    for (const attempt of task.attempts) {
      const { liveConversation, liveCheck: check } = attempt;
      const isOver = toStop.includes(attempt);
      if (liveConversation && isOver)
        work.push({ key: `stop ${attempt.id}`, run: () => this.conversations.stop(task, attempt) });
      if (!check) continue;
      const isLost = this.checks.isLost(check);
      if (!isLost && !this.checks.isHere(check)) continue;
      const step = isOver || isLost ? 'end' : 'run';
      work.push({ key: `${step} ${check.id}`, run: () => this.checks[step](task, attempt.id, check) });
    }
    return work;
  }
}
