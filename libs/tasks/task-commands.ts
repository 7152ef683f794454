import { Injectable } from '@nestjs/common';
import { CommandBus, type Metadata } from '../event-sourcing/index.js';
import type { TaskEvent } from './domain/task-events.js';
import type { HeldTask } from './domain/task.js';
import { Tasks } from './projections/tasks.js';

/** The command bus, for tasks. Each call gives the task as its decision left it. */
@Injectable()
export class TaskCommands {
  constructor(
    private readonly bus: CommandBus,
    readonly tasks: Tasks,
  ) {}

  async begin(
    id: string,
    metadata: Metadata,
    decide: (task: HeldTask | null) => TaskEvent[],
  ): Promise<HeldTask> {
    return this.tasks.existing((await this.bus.execute(this.tasks, id, metadata, decide)).state);
  }

  async execute(
    id: string,
    metadata: Metadata,
    decide: (task: HeldTask, at: string) => TaskEvent[],
  ): Promise<HeldTask> {
    return (await this.bus.change(this.tasks, id, metadata, (task, { at }) => decide(task, at))).state;
  }
}
