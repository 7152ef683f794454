import { Injectable } from '@nestjs/common';
import type { TaskSpec, WorkerKind } from '../../../libs/contracts/tasks/index.js';
import { notice, type Conversation } from '../../../libs/conversations/index.js';
import type { Metadata } from '../../../libs/event-sourcing/index.js';
import { awaitsDrainedHost, canTake, type Offering } from '../../../libs/fleet/index.js';
import { runningAttempt } from '../../../libs/tasks/index.js';
import { ConversationCommands } from '../conversations/conversation-commands.js';
import { passOverUnreadable } from '../storage/pass-over-unreadable.js';
import { ReadModels } from '../storage/read-models.js';
import { Hosts } from './hosts.js';
import { LiveRuns } from './live-runs.js';

const BEGUN = "This agent's host is about to restart. A running turn goes on, and further prompts wait.";
const CANCELLED = "The restart of this agent's host is called off.";

/** What a host that is being drained still does, and what is kept from it. */
@Injectable()
export class Drains {
  constructor(
    private readonly hosts: Hosts,
    private readonly runs: LiveRuns,
    private readonly commands: ConversationCommands,
    private readonly readModels: ReadModels,
  ) {}

  /**
   * The notices are also a fence. A dispatch that was decided before the drain is stored before the notice, or
   * conflicts with it and is decided again. So once this resolves, `workOn` misses no turn.
   */
  async set(host: string, draining: boolean, metadata: Metadata): Promise<void> {
    if (this.hosts.known.get(host)?.draining === draining) return;
    await this.hosts.setDraining(host, draining, metadata);
    const tell = ({ id }: Conversation): Promise<unknown> =>
      this.commands.execute(id, metadata, (_conversation, context) =>
        notice(draining ? BEGUN : CANCELLED, context),
      );
    await Promise.all(this.runs.on(host).map((run) => tell(run).catch(passOverUnreadable)));
    await this.readModels.runner.reachHead();
  }

  /** A task's attempt counts from its claim to its last check. */
  workOn(host: string): number {
    return new Set([...this.runs.inTurnOn(host), ...this.attemptsOn(host)]).size;
  }

  /** An attempt that has begun needs its prompt in order to end. */
  holdsPromptsOf({ id, binding: { scope } }: Conversation): boolean {
    return this.hosts.known.get(scope.host)?.draining === true && !this.attemptsOn(scope.host).includes(id);
  }

  /** Leaves out the tasks whose attempt would only be refused, so that they wait for their host's restart. */
  claimable(kind: WorkerKind, limit: number): string[] {
    const { tasks } = this.readModels;
    const offerings = this.offerings();
    if (!offerings.some(({ draining }) => draining)) return tasks.claimable(kind, limit);
    const free: string[] = [];
    for (const id of tasks.claimable(kind, tasks.countClaimable())) {
      const task = tasks.latest(id);
      if (task && !awaitsDrainedHost(offerings, task.spec)) free.push(id);
      if (free.length === limit) break;
    }
    return free;
  }

  holdsTask(spec: TaskSpec): boolean {
    return awaitsDrainedHost(this.offerings(), spec);
  }

  private offerings(): Offering[] {
    return [...this.hosts.known]
      .filter(([, { standing }]) => standing !== 'forgotten')
      .map(([host, known]) => ({ ...known, host, connected: this.hosts.isConnected(host) }));
  }

  /** The conversation of each. One that has none counts, by its own id, on every host that it may come to. */
  private attemptsOn(host: string): string[] {
    const { tasks } = this.readModels;
    const offering = this.offerings().find((one) => one.host === host);
    return tasks.wakeful().flatMap((id) => {
      const task = tasks.latest(id);
      const attempt = task && runningAttempt(task);
      if (!attempt) return [];
      const { liveConversation: live } = attempt;
      if (live) return live.placement.host === host ? [live.conversation] : [];
      return offering && canTake(offering, task.spec) ? [attempt.id] : [];
    });
  }
}
