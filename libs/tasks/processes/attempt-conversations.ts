import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import type { Caller } from '../../api/index.js';
import { chargeOf, DecklogError, type Capability, type CatalogueItem } from '../../contracts/index.js';
import type { ClaimRef } from '../../contracts/tasks/index.js';
import {
  activeGrant,
  ConversationCommands,
  ConversationList,
  Conversations,
  createConversation,
  forceStopUnasked,
  isWorthResuming,
  lastingGrant,
  restartRun,
  revokeGrant,
  setBudget,
  type Conversation,
} from '../../conversations/index.js';
import { systemMetadata, type Metadata } from '../../event-sourcing/index.js';
import { choiceOn, Placements } from '../../hosts/index.js';
import { authoriseConversation, noteConversationStopped } from '../domain/claims.js';
import { attemptOf, type Authorisation, type HeldAttempt, type HeldTask } from '../domain/task.js';
import { Tasks } from '../projections/tasks.js';
import { TaskCommands } from '../task-commands.js';
import { TaskWork } from '../task-work.js';

/** A worker sends the prompt and watches. It can neither approve a tool call nor restart a stopped agent. */
const WORKER_CAPABILITIES: Capability[] = ['observe', 'take-control', 'draft', 'send'];

/** A budget cannot be nothing. */
const LEAST_BUDGET_USD = 1e-6;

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
    private readonly work: TaskWork,
    private readonly states: Conversations,
  ) {}

  /** Resolves once the harness is ready, or has failed. */
  async open(id: string, caller: Caller, ref: ClaimRef): Promise<CatalogueItem> {
    const known = this.tasks.require(id);
    const { seat, workspace } = known.spec;
    if (seat === null || workspace === null)
      throw new DecklogError('refused', 'Only a cli task has a conversation.');
    const authorisation = await this.plan(known, seat, workspace);
    const reserve = async (): Promise<string> => {
      const task = await this.commands.execute(id, caller.metadata, (held, at) =>
        authoriseConversation(held, { ...ref, actor: caller.id }, authorisation, at),
      );
      return this.create(task, attemptOf(task, ref.attempt), caller.metadata);
    };
    const hasItsPlace = known.attempts.some((one) => one.id === ref.attempt && one.conversation !== null);
    const conversation = await (hasItsPlace
      ? reserve()
      : this.placements.withRoom(authorisation.placement, authorisation.conversation, reserve));
    return this.list.onceStarted(conversation, caller.id);
  }

  /** Resolves once the task's stream has the stop. That can take a person, if the stop cannot be proved. */
  async stop(task: HeldTask, attempt: HeldAttempt): Promise<void> {
    const metadata = systemMetadata('reactor');
    // If it was authorised but does not exist yet, a slow request could still start it after the task had moved on.
    const id = await this.create(task, attempt, metadata);
    await this.conversations.execute(id, metadata, (conversation, context) =>
      conversation.run.stopping?.mode === 'force-stop' || !this.isLive(task, attempt)
        ? []
        : forceStopUnasked(conversation, 'attempt-ended', context),
    );
    await this.conversations.execute(id, metadata, (conversation, context) => {
      const grant = activeGrant(conversation, attempt.actor, context.at);
      return grant && grant.actor !== conversation.creator && this.isLive(task, attempt)
        ? revokeGrant(conversation, grant.id, context)
        : [];
    });

    await this.states.until(id, ({ binding }) => binding.state === 'stopped');
    const change = await this.work.measure(id, task.spec.checks).catch(() => null);
    await this.commands.execute(task.id, metadata, (held) =>
      noteConversationStopped(held, attempt.id, change),
    );
  }

  /** An attempt goes on in the conversation of the one before, if that has work in it and its host can have it. */
  private async plan(task: HeldTask, seat: string, workspace: string): Promise<Authorisation> {
    const submitter = this.commands.submitterOf(task);
    const placement = await this.placements.requireForAttempt(submitter, seat, workspace);
    const earlier = task.startsAfresh ? undefined : this.work.conversationOf(task);
    const recovery =
      earlier && holdsWork(earlier) && (await this.placements.forRecovery(earlier.binding, submitter));
    if (earlier && recovery) {
      const hasSession = recovery.nativeSessionExists;
      const remembers = earlier.binding.state !== 'stopped' || (hasSession && isWorthResuming(earlier));
      const follows = { run: earlier.binding.execution, hasSession, remembers };
      return { conversation: earlier.id, placement: recovery.placement, follows };
    }
    // The work that it starts from is on one host.
    const [source] = this.work.sourcesOf(task);
    const host = source && this.states.find(source)?.binding.scope.host;
    const beside = host && (await this.placements.offeringsFor(submitter)).find((one) => one.host === host);
    return {
      conversation: randomUUID(),
      placement: (beside && choiceOn(beside, seat, workspace)) || placement,
    };
  }

  /** Another server may have seen to the attempt, and the conversation be the next one's by now. */
  private isLive({ id }: HeldTask, attempt: HeldAttempt): boolean {
    return attemptOf(this.tasks.require(id), attempt.id).liveConversation !== null;
  }

  private async create(task: HeldTask, attempt: HeldAttempt, metadata: Metadata): Promise<string> {
    const { spec, submitter: creator } = task;
    const { conversation: id, placement, follows } = attempt.liveConversation as Authorisation;
    const grant = { actor: attempt.actor, capabilities: WORKER_CAPABILITIES };
    const budget = Math.max(spec.budget - chargeOf(this.work.spentBy(task, id)), LEAST_BUDGET_USD);
    const from = this.work.sourcesOf(task);
    if (follows)
      await this.conversations.executeWithLookups(id, metadata, ({ state: conversation, head }, context) => {
        const run = {
          placement,
          hasSession: follows.hasSession,
          snapshotDigest: head.hash as string,
          request: null,
        };
        const { execution, state } = conversation.binding;
        if (execution !== follows.run || !this.isLive(task, attempt)) return [];
        return [
          ...(budget > (conversation.budget ?? Infinity)
            ? setBudget(conversation, creator, budget, context)
            : []),
          ...(state === 'stopped' ? restartRun(conversation, run, context) : []),
          ...(activeGrant(conversation, grant.actor, context.at)
            ? []
            : [{ ...lastingGrant(`${context.id}.grant`, grant), isWorker: true as const }]),
        ];
      });
    else
      await this.conversations.begin(id, metadata, (context) =>
        createConversation(
          {
            ...{ id, creator, title: spec.title, isolation: spec.isolation, placement, budget },
            ...{ grants: [grant], worker: grant.actor, start: { ref: spec.ref, from }, choice: spec },
          },
          context,
        ),
      );
    return id;
  }
}

function holdsWork({ hasHistory, archived, isolation, worktreeBranch }: Conversation): boolean {
  return hasHistory && !archived && (isolation === 'shared' || worktreeBranch !== null);
}
