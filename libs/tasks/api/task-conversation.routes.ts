import { Routes, type Caller, type Handlers } from '../../api/index.js';
import { DecklogError, isPerson, MEMBERS_AND_SERVICES } from '../../contracts/index.js';
import { ConversationLinks } from '../../contracts/tasks/task.js';
import { controllerOf, Conversations, Diffs, type Conversation } from '../../conversations/index.js';
import { executionIdOf, Executions } from '../../executions/index.js';
import { Placements } from '../../hosts/index.js';
import { keepControl } from '../domain/claims.js';
import type { HeldTask } from '../domain/task.js';
import { TaskList, Tasks } from '../projections/tasks.js';
import { TaskCommands } from '../task-commands.js';
import { TaskWork } from '../task-work.js';

/** Where a task meets its conversation: the links between them, who steers the agent, and what it changed. */
@Routes()
export class TaskConversationRoutes {
  constructor(
    private readonly commands: TaskCommands,
    private readonly tasks: Tasks,
    private readonly list: TaskList,
    private readonly work: TaskWork,
    private readonly conversations: Conversations,
    private readonly diffs: Diffs,
    private readonly executions: Executions,
    private readonly placements: Placements,
  ) {}

  readonly handlers: Handlers = {
    'GET conversations/:id/links': ({ caller, id }) => this.linksOf(caller, id),
    'PUT conversations/:id/keeping': ({ caller, id, body }) => this.keep(caller, id, body.kept),
    'GET tasks/:id/changes': async ({ caller, id }) =>
      this.diffs.read(await this.readable(caller, id), undefined, {}),
    'GET tasks/:id/diff': async ({ caller, id }) =>
      this.diffs.unified(await this.readable(caller, id), undefined),
  };

  private linksOf(caller: Caller, id: string): ConversationLinks {
    const run = executionIdOf(this.conversations.observedBy(caller, id).binding);
    const attempt = MEMBERS_AND_SERVICES.includes(caller.role)
      ? this.list.attemptWith('conversation', id)
      : undefined;
    const ifVisible = (execution?: string): string | null =>
      execution && this.executions.findFor(caller, execution) ? execution : null;
    const steered = this.steering(id);
    return {
      task: attempt?.task ?? null,
      execution: ifVisible(attempt?.execution),
      run: ifVisible(run),
      steering: steered ? { keptBy: steered.keptBy } : null,
    };
  }

  /** The task that is not over, and whose work is in the conversation. */
  private steering(conversation: string): HeldTask | undefined {
    const task = this.work.taskOf(conversation);
    return task?.ending === null ? task : undefined;
  }

  private async keep(caller: Caller, id: string, isKept: boolean): Promise<ConversationLinks> {
    const conversation = this.conversations.observedBy(caller, id, 'take-control');
    const task = this.steering(id);
    if (!task)
      throw new DecklogError('refused', "No task's worker steers this agent, so control stays where it is.");
    // The worker keeps it for a person who has interrupted the agent.
    const keeper = isPerson(caller) ? caller.id : (controllerOf(conversation)?.actor ?? caller.id);
    await this.commands.execute(task.id, caller.metadata, (held) =>
      keepControl(held, isKept ? keeper : null),
    );
    return this.linksOf(caller, id);
  }

  /** Whoever may use the workspace could read its files through an agent anyway. */
  private async readable(caller: Caller, id: string): Promise<Conversation> {
    const task = this.tasks.require(id);
    const conversation = this.work.conversationOf(task);
    if (!conversation)
      throw new DecklogError('not_found', `No agent has worked on task ${id}, so it has no changes.`);
    const { host, workspace } = conversation.binding.scope;
    const offering = (await this.placements.offeringsFor(caller)).find((one) => one.host === host);
    const mayRead =
      offering?.inventory.workspaces.some((offer) => offer.id === workspace) ||
      this.conversations.grantOf(caller.id, conversation.id)?.capabilities.includes('observe');
    if (mayRead) return conversation;
    throw new DecklogError(
      'forbidden',
      `Its changes are for those who may use the workspace ${workspace}.`,
      'Ask its submitter to share its conversation.',
    );
  }
}
