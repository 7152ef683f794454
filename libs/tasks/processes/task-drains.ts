import { Injectable } from '@nestjs/common';
import { WorkerKind } from '../../contracts/tasks/result.js';
import { TaskSpec } from '../../contracts/tasks/task.js';
import { awaitsDrainedHost, canTake, Hosts } from '../../hosts/index.js';
import { runningAttempt } from '../domain/task.js';
import { TaskList, Tasks } from '../projections/tasks.js';

/** What a host that is being drained means for tasks. An attempt counts as its work from the claim to the last check. */
@Injectable()
export class TaskDrains {
  constructor(
    private readonly hosts: Hosts,
    private readonly tasks: Tasks,
    private readonly list: TaskList,
  ) {
    hosts.attemptsOn = (host) => this.attemptsOn(host);
  }

  /** Leaves out the tasks whose attempt would only be refused, so that they wait for their host's restart. */
  claimable(kind: WorkerKind, limit: number): string[] {
    const offerings = this.hosts.offerings();
    if (!offerings.some(({ draining }) => draining)) return this.list.claimable(kind, limit);
    const free: string[] = [];
    for (const id of this.list.claimable(kind, -1)) {
      const task = this.tasks.find(id);
      if (task && !awaitsDrainedHost(offerings, task.spec)) free.push(id);
      if (free.length === limit) break;
    }
    return free;
  }

  holdsTask(spec: TaskSpec): boolean {
    return awaitsDrainedHost(this.hosts.offerings(), spec);
  }

  /** The conversation of each. One that has none counts, by its own id, on every host that it may come to. */
  private attemptsOn(host: string): string[] {
    const offering = this.hosts.offerings().find((one) => one.host === host);
    return this.tasks.withPendingWork().flatMap((id) => {
      const task = this.tasks.find(id);
      const attempt = task && runningAttempt(task);
      if (!attempt) return [];
      const { liveConversation: live } = attempt;
      if (live) return live.placement.host === host ? [live.conversation] : [];
      return offering && canTake(offering, task.spec) ? [attempt.id] : [];
    });
  }
}
