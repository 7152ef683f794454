import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { Actors } from '../../access/index.js';
import type { Caller } from '../../api/index.js';
import { DecklogError, type Capability, type CatalogueItem } from '../../contracts/index.js';
import type { ClaimRef } from '../../contracts/tasks/index.js';
import {
  activeGrant,
  ConversationCommands,
  ConversationList,
  Conversations,
  createConversation,
  currentStop,
  forceStopUnasked,
  revokeGrant,
} from '../../conversations/index.js';
import { systemMetadata, type Metadata } from '../../event-sourcing/index.js';
import { Placements } from '../../hosts/index.js';
import { authoriseConversation, noteConversationStopped } from '../domain/attempts/attempt-work.js';
import { attemptOf } from '../domain/task-events.js';
import type { Authorisation, HeldAttempt, HeldTask } from '../domain/task.js';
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
    private readonly tasks: TaskCommands,
    private readonly conversations: ConversationCommands,
    private readonly list: ConversationList,
    private readonly placements: Placements,
    private readonly actors: Actors,
    private readonly states: Conversations,
  ) {}

  /** Resolves once the harness is ready, or has failed. */
  async open(id: string, caller: Caller, ref: ClaimRef): Promise<CatalogueItem> {
    const { spec, submitter, attempts } = this.tasks.tasks.require(id);
    if (spec.seat === null || spec.workspace === null)
      throw new DecklogError('refused', 'Only a cli task has a conversation.');
    // The shell access is the submitter's, who may have lost it while the task waited.
    const role = this.actors.require(submitter).role ?? 'guest';
    const placement = await this.placements.requireForAttempt(
      { id: submitter, role },
      spec.seat,
      spec.workspace,
    );
    const newId = randomUUID();
    const reserve = async (): Promise<string> => {
      const task = await this.tasks.execute(id, caller.metadata, (held, at) =>
        authoriseConversation(held, { ...ref, actor: caller.id }, { conversation: newId, placement }, at),
      );
      return this.create(task, attemptOf(task, ref.attempt), caller.metadata);
    };
    const hasItsPlace = attempts.some(
      (attempt) => attempt.id === ref.attempt && attempt.conversation !== null,
    );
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
      currentStop(conversation)?.mode === 'force-stop'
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
    await this.tasks.execute(task.id, metadata, (held) => noteConversationStopped(held, attempt.id));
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
        { id, creator: submitter, title: spec.title, isolation: spec.isolation, placement, grants },
        context,
      ),
    );
    return id;
  }
}
