import { Inject, Injectable } from '@nestjs/common';
import { DecklogError } from '../../../libs/contracts/index.js';
import type { EventLog } from '../../../libs/event-log/index.js';
import { CommandLoop, type Metadata } from '../../../libs/event-sourcing/index.js';
import { taskStreams, type HeldTask, type TaskEvent } from '../../../libs/tasks/index.js';
import { EVENT_LOG } from '../startup/resources.js';
import { ReadModels } from '../storage/read-models.js';

type Decide<State> = (task: State, at: string) => TaskEvent[];

/** The one way by which anything is appended to a task. Each call gives the task as its decision left it. */
@Injectable()
export class TaskCommands {
  private readonly loop: CommandLoop<HeldTask | null, TaskEvent>;

  constructor(
    @Inject(EVENT_LOG) eventLog: EventLog,
    private readonly readModels: ReadModels,
  ) {
    this.loop = new CommandLoop(eventLog, taskStreams, readModels.tasks.projection);
  }

  /** Resolves once the read models show the decision too. */
  async begin(id: string, metadata: Metadata, decide: Decide<HeldTask | null>): Promise<HeldTask> {
    const { state, position } = await this.loop.execute(id, metadata, decide);
    await this.readModels.runner.reach(position);
    return existing(state);
  }

  execute(id: string, metadata: Metadata, decide: Decide<HeldTask>): Promise<HeldTask> {
    return this.begin(id, metadata, (task, at) => decide(existing(task), at));
  }

  require(id: string): HeldTask {
    return existing(this.readModels.tasks.latest(id));
  }
}

function existing(task: HeldTask | null | undefined): HeldTask {
  if (!task) throw new DecklogError('not_found', 'There is no such task.');
  return task;
}
