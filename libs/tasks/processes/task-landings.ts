import { Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { filter } from 'rxjs';
import { DecklogError } from '../../contracts/index.js';
import { isOutage } from '../../contracts/outages.js';
import { TaskChange, TaskLanding } from '../../contracts/tasks/task.js';
import { Conversations, Landings } from '../../conversations/index.js';
import { Logger, Process, systemMetadata, type Work } from '../../event-sourcing/index.js';
import {
  awaitsLanding,
  landingOf,
  movesLanding,
  noteLandedWith,
  noteLanding,
  withholdLanding,
} from '../domain/landing.js';
import { attemptsToStop, type HeldTask } from '../domain/task.js';
import { TaskList, Tasks } from '../projections/tasks.js';
import { TaskCommands } from '../task-commands.js';
import { TaskWork } from '../task-work.js';

/** Lands a completed task's work in its submitter's name, or holds it for a person, and notes what becomes of it. */
@Injectable()
export class TaskLandings extends Process implements OnApplicationBootstrap {
  constructor(
    private readonly commands: TaskCommands,
    private readonly tasks: Tasks,
    private readonly list: TaskList,
    private readonly work: TaskWork,
    private readonly conversations: Conversations,
    private readonly landings: Landings,
    log: Logger,
  ) {
    super(log);
    landings.isTasksToLand = (id) => {
      const task = this.taskOf(id);
      return task?.ending === 'completed' && task.spec.land !== undefined;
    };
  }

  onApplicationBootstrap(): void {
    const wakeAll = (): void => this.tasks.withPendingWork().forEach((id) => void this.wake(id));
    this.tasks.changes.subscribe(({ id }) => void this.wake(id));
    this.conversations.changes.pipe(filter(movesLanding)).subscribe(({ id }) => {
      // One that was not to land has no pending work, though a person can land it.
      const task = this.taskOf(id);
      if (task) void this.wake(task.id);
      wakeAll();
    });
    wakeAll();
  }

  protected override workOf(id: string): Work[] {
    const task = this.tasks.find(id);
    if (!task || attemptsToStop(task).length > 0) return [];
    const conversation = this.work.conversationOf(task);
    const landing = landingOf(task, conversation);
    // These come first, since it is the task's own note that ends its pending work. The deepest leads, as it is found through the others.
    const carried =
      conversation?.landed && this.work.allUnder(task).findLast(({ spec }) => spec.ref === task.spec.ref);
    if (carried && landing) return [{ key: id, run: () => this.noteCarried(carried.id, id, landing) }];
    if (!awaitsLanding(task)) return [];
    if (noteLanding(task, landing).length > 0) return [{ key: id, run: () => this.note(id, landing) }];
    const isDue = landing?.state === 'under-way' && !conversation?.landing;
    return isDue ? [{ key: id, run: () => this.land(task) }] : [];
  }

  /** Any server may, and again after a crash, since a conversation is asked only once. */
  private async land(task: HeldTask): Promise<void> {
    const { checks, land, timeoutSeconds } = task.spec;
    // What a check, or a process that the agent left, has written since its last turn would land too.
    const now = { asItIsNow: true };
    try {
      const id = this.work.conversationOf(task)?.id;
      if (id === undefined) throw new DecklogError('refused', 'No agent has worked on it.');
      const inherited: TaskChange[] = [];
      for (const other of this.work.allUnder(task)) {
        const source = this.work.conversationOf(other);
        if (source)
          inherited.push(await this.work.measure(source.id, [...checks, ...other.spec.checks], now));
      }
      const withheld = withholdLanding(await this.work.measure(id, checks, now), inherited);
      if (withheld) await this.note(task.id, withheld);
      else
        await this.landings.request(
          id,
          this.commands.submitterOf(task),
          { pullRequest: land === 'pr' },
          systemMetadata('reactor'),
          { once: true, rechecks: checks.map((command) => ({ command, timeoutSeconds })) },
        );
    } catch (error) {
      if (!(error instanceof DecklogError) || isOutage(error)) throw error;
      // The words of git may name files, and this goes into the task's status.
      await this.note(task.id, {
        state: 'held',
        detail: error.code === 'forbidden' ? error.message : 'Its work could not be read, or was in use.',
      });
    }
  }

  private taskOf(conversation: string): HeldTask | undefined {
    return this.list.status.state === 'caught-up' ? this.work.taskOf(conversation) : undefined;
  }

  private noteCarried(id: string, later: string, landing: TaskLanding): Promise<unknown> {
    return this.commands.execute(id, systemMetadata('reactor'), (task) =>
      noteLandedWith(task, later, landing),
    );
  }

  private note(id: string, landing: TaskLanding | null): Promise<unknown> {
    return this.commands.execute(id, systemMetadata('reactor'), (task) => noteLanding(task, landing));
  }
}
