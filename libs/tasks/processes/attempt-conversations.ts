import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import type { Caller } from '../../api/index.js';
import { DecklogError, type Capability, type CatalogueItem } from '../../contracts/index.js';
import type { ClaimRef } from '../../contracts/tasks/index.js';
import {
  activeGrant,
  ConversationCommands,
  ConversationList,
  Conversations,
  createConversation,
  forceStopUnasked,
  revokeGrant,
} from '../../conversations/index.js';
import { systemMetadata, type Metadata } from '../../event-sourcing/index.js';
import { Placements } from '../../hosts/index.js';
import { authoriseConversation, noteConversationStopped } from '../domain/claims.js';
import { attemptOf, type Authorisation, type HeldAttempt, type HeldTask } from '../domain/task.js';
import { Tasks } from '../projections/tasks.js';
import { TaskCommands } from '../task-commands.js';

/** A worker sends the prompt and watches. It can neither approve a tool call nor restart a stopped agent. */
const WORKER_CAPABILITIES: Capability[] = ['observe', 'take-control', 'draft', 'send'];

/**
 * Joins a task's stream to that of its attempt's conversation. The task's stream says first what is to be,
 * and every later step is safe to repeat, so a crash between two of them loses nothing.
 */
@Injectable()
export class AttemptConversations {
  constructor(
    private readonly commands: TaskCommands,
    private readonly tasks: Tasks,
    private readonly conversations: ConversationCommands,
    private readonly list: ConversationList,
    private readonly placements: Placements,

    private readonly states: Conversations,
  ) {}

  /** Resolves once the harness is ready, or has failed. */
  async open(id: string, caller: Caller, ref: ClaimRef): Promise<CatalogueItem> {
    const known = this.tasks.require(id);
    const { seat, workspace } = known.spec;
    if (seat === null || workspace === null)
      throw new DecklogError('refused', 'Only a cli task has a conversation.');
    const placement = await this.placements.requireForAttempt(
      this.commands.submitterOf(known),
      seat,
      workspace,
    );
    const newId = randomUUID();
    const reserve = async (): Promise<string> => {
      const task = await this.commands.execute(id, caller.metadata, (held, at) =>
        authoriseConversation(held, { ...ref, actor: caller.id }, { conversation: newId, placement }, at),
      );
      return this.create(task, attemptOf(task, ref.attempt), caller.metadata);
    };
    const hasItsPlace = known.attempts.some((one) => one.id === ref.attempt && one.conversation !== null);
    const conversation = await (hasItsPlace
      ? reserve()
      : this.placements.withRoom(placement, newId, reserve));
    return this.list.onceStarted(conversation, caller.id);
  }

  /** Resolves once the task's stream has the stop. That can take a person, if the stop cannot be proved. */
  async stop(task: HeldTask, attempt: HeldAttempt): Promise<void> {
    const metadata = systemMetadata('reactor');
    // If it was authorised but does not exist yet, a slow request could still start it after the task had moved on.
    const id = await this.create(task, attempt, metadata);
    await this.conversations.execute(id, metadata, (conversation, context) =>
      conversation.run.stopping?.mode === 'force-stop'
        ? []
        : forceStopUnasked(conversation, 'attempt-ended', context),
    );
    await this.conversations.execute(id, metadata, (conversation, context) => {
      const grant = activeGrant(conversation, attempt.actor, context.at);
      return grant && grant.actor !== conversation.creator
        ? revokeGrant(conversation, grant.id, context)
        : [];
    });

    await this.states.until(id, ({ binding }) => binding.state === 'stopped');
    await this.commands.execute(task.id, metadata, (held) => noteConversationStopped(held, attempt.id));
  }

  private async create(
    { spec, submitter }: HeldTask,
    attempt: HeldAttempt,
    metadata: Metadata,
  ): Promise<string> {
    const { conversation: id, placement } = attempt.liveConversation as Authorisation;
    const grants = [{ actor: attempt.actor, capabilities: WORKER_CAPABILITIES }];
    await this.conversations.begin(id, metadata, (context) =>
      createConversation(
        {
          id,
          creator: submitter,
          title: spec.title,
          isolation: spec.isolation,
          start: { ref: spec.ref }, choice: spec,
          placement,
          grants,
 worker: attempt.actor,
        },
        context,
      ),
    );
    return id;
  }
}
