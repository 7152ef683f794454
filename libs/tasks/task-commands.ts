import { Injectable } from '@nestjs/common';
import { Actors } from '../access/index.js';
import { Actor } from '../contracts/index.js';
import { CommandBus, type Metadata } from '../event-sourcing/index.js';
import type { TaskEvent } from './domain/decider.js';
import type { HeldTask } from './domain/task.js';
import { Tasks } from './projections/tasks.js';

/** The command bus, for tasks. Each call gives the task as its decision left it. */
@Injectable()
export class TaskCommands {
  constructor(
    private readonly bus: CommandBus,
    private readonly tasks: Tasks,
    private readonly actors: Actors,
  ) {}

  /** An agent and a check have shell access on behalf of the submitter, who may have lost it while the task waited. */
  submitterOf({ submitter: id }: HeldTask): Actor {
    return { id, role: this.actors.require(id).role ?? 'guest' };
  }

  async execute(
    id: string,
    metadata: Metadata,
    decide: (task: HeldTask, at: string) => TaskEvent[],
  ): Promise<HeldTask> {
    return (await this.bus.change(this.tasks, id, metadata, (task, { at }) => decide(task, at))).state;
  }
}
