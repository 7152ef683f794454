import { setTimeout as delay } from 'node:timers/promises';
import { Inject, Injectable, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import type { Logger } from 'pino';
import { startWith } from 'rxjs';
import { attemptsToStop, nextCommandAt, decideDueCommand, type HeldTask } from '../../../libs/tasks/index.js';
import { systemMetadata } from '../access/system-metadata.js';
import { Hosts } from '../hosting/hosts.js';
import { RETRY_DELAY_MS } from '../hosting/outlast-outage.js';
import { LOGGER } from '../startup/resources.js';
import { ReadModels } from '../storage/read-models.js';
import { AttemptChecks } from './attempt-checks.js';
import { AttemptConversations } from './attempt-conversations.js';
import { TaskCommands } from './task-commands.js';

/**
 * Does what each task's present state calls for: it lapses leases, ends backoffs, runs checks, and stops what an
 * attempt left running. Nothing depends on having seen an event, so a server that starts simply carries on.
 */
@Injectable()
export class TaskReactor implements OnApplicationBootstrap, OnModuleDestroy {
  private readonly timers = new Map<string, NodeJS.Timeout>();
  private readonly underWay = new Set<string>();
  private stopped = false;

  constructor(
    private readonly commands: TaskCommands,
    private readonly conversations: AttemptConversations,
    private readonly checks: AttemptChecks,
    private readonly hosts: Hosts,
    private readonly readModels: ReadModels,
    @Inject(LOGGER) private readonly log: Logger,
  ) {}

  onApplicationBootstrap(): void {
    const { tasks } = this.readModels;
    tasks.projection.changes.subscribe(({ id }) => this.react(id));
    this.hosts.changes.pipe(startWith(null)).subscribe(() => {
      for (const id of tasks.wakeful()) this.react(id);
    });
  }

  onModuleDestroy(): void {
    this.stopped = true;
    for (const timer of this.timers.values()) clearTimeout(timer);
  }

  private react(id: string): void {
    const task = this.stopped ? undefined : this.readModels.tasks.latest(id);
    if (!task) return;
    this.schedule(task);
    const toStop = attemptsToStop(task);
    for (const attempt of task.attempts) {
      const { liveConversation, liveCheck } = attempt;
      const isOver = toStop.includes(attempt);
      if (liveConversation && isOver)
        this.begin(id, `stop ${attempt.id}`, () => this.conversations.stop(task, attempt));
      if (!liveCheck) continue;
      const isLost = this.checks.isLost(liveCheck);
      if (!isLost && !this.checks.isHere(liveCheck)) continue;
      if (isOver || isLost)
        this.begin(id, `end ${liveCheck.id}`, () => this.checks.end(task, attempt.id, liveCheck));
      else this.begin(id, `run ${liveCheck.id}`, () => this.checks.run(task, attempt.id, liveCheck));
    }
  }

  private schedule(task: HeldTask): void {
    const { id } = task;
    clearTimeout(this.timers.get(id));
    this.timers.delete(id);
    const dueAt = nextCommandAt(task);
    if (dueAt === null) return;
    const perform = (): void =>
      this.begin(id, `duty ${id}`, () =>
        this.commands.execute(id, systemMetadata('reactor'), decideDueCommand),
      );
    this.timers.set(id, setTimeout(perform, Math.max(0, Date.parse(dueAt) - Date.now())));
  }

  /** Each step runs once at a time. When it ends, well or not, the task is looked at again. */
  private begin(task: string, step: string, work: () => Promise<unknown>): void {
    if (this.underWay.has(step)) return;
    this.underWay.add(step);
    void work()
      .catch(async (err: unknown) => {
        if (this.stopped) return;
        this.log.warn({ err, task, step }, 'A step of a task failed, and will be tried again');
        await delay(RETRY_DELAY_MS);
      })
      .then(() => {
        this.underWay.delete(step);
        this.react(task);
      });
  }
}
