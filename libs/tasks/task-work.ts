import { Injectable } from '@nestjs/common';
import { sumOfSpent, type Spent } from '../contracts/index.js';
import { TaskChange } from '../contracts/tasks/task.js';
import { checkoutRefOf, Conversations, Diffs, type Conversation } from '../conversations/index.js';
import { Hosts } from '../hosts/index.js';
import { landingOf } from './domain/landing.js';
import { conversationsOf, type HeldTask } from './domain/task.js';
import { measureChange, type ReadFile } from './marks.js';
import { TaskList, Tasks } from './projections/tasks.js';

/** What a task's agents have done, which their conversations and their hosts know. */
@Injectable()
export class TaskWork {
  constructor(
    private readonly tasks: Tasks,
    private readonly list: TaskList,
    private readonly conversations: Conversations,
    private readonly diffs: Diffs,
    private readonly hosts: Hosts,
  ) {}

  conversationOf(task: HeldTask): Conversation | undefined {
    const id = conversationsOf(task).at(-1);
    return id === undefined ? undefined : this.conversations.find(id);
  }

  /** The task whose latest work is in the conversation. */
  taskOf(conversation: string): HeldTask | undefined {
    const attempt = this.list.attemptWith('conversation', conversation);
    const task = attempt && this.tasks.find(attempt.task);
    return task && conversationsOf(task).at(-1) === conversation ? task : undefined;
  }

  spentBy(task: HeldTask, except?: string): Spent {
    const ids = conversationsOf(task).filter((id) => id !== except);
    return sumOfSpent([task.spent, ...ids.flatMap((id) => this.conversations.find(id)?.spent ?? [])]);
  }

  /** The tasks whose work its worktree starts from. What has landed comes with the base. */
  buildsOn({ spec }: HeldTask): HeldTask[] {
    return spec.after
      .flatMap((id) => this.tasks.find(id) ?? [])
      .filter((other) => other.spec.workspace === spec.workspace && other.spec.isolation === 'worktree')
      .filter(
        (other) =>
          spec.isolation === 'worktree' && landingOf(other, this.conversationOf(other))?.state !== 'landed',
      );
  }

  /** Those, and what they build on in turn. */
  allUnder(task: HeldTask): HeldTask[] {
    const others = new Map(this.buildsOn(task).map((other) => [other.id, other]));
    // A map gives what is added while it is walked.
    for (const other of others.values())
      for (const further of this.buildsOn(other)) others.set(further.id, further);
    return [...others.values()];
  }

  /** Their conversations. The host refuses one that has lost its work. */
  sourcesOf(task: HeldTask): string[] {
    return this.buildsOn(task).flatMap((other) => conversationsOf(other).slice(-1));
  }

  /** The workspace's own checks count beside those given, since they run before anything lands. */
  async measure(id: string, checks: string[], { asItIsNow = false } = {}): Promise<TaskChange> {
    const conversation = this.conversations.require(id);
    const { scope } = conversation.binding;
    const all = [...checks, ...(this.hosts.offersAt(scope).workspace?.checks ?? [])];
    const read: ReadFile = (path) => this.hosts.ask(scope.host).readFile(checkoutRefOf(conversation), path);
    return measureChange(await this.diffs.read(conversation, undefined, { asItIsNow }), all, read);
  }
}
