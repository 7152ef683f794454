import { isDeepStrictEqual } from 'node:util';
import { Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { Actors } from '../../access/index.js';
import { Actor, DecklogError, type Scope } from '../../contracts/index.js';
import type { HostCalls } from '../../contracts/link/host-calls.js';
import { isOutage } from '../../contracts/outages.js';
import { IMPORTED } from '../../contracts/read-only.js';
import type { BodyOf } from '../../contracts/routes/index.js';
import {
  Logger,
  Process,
  systemMetadata,
  type CommandContext,
  type Metadata,
  type Work,
} from '../../event-sourcing/index.js';
import { Hosts, mayLand } from '../../hosts/index.js';
import { WithheldSecrets } from '../../withholding/index.js';
import { ConversationCommands } from '../conversation-commands.js';
import { commitMessage } from '../domain/landing/commit-message.js';
import { keepWorktree, requestLanding } from '../domain/landing/landing.js';
import {
  failLanding,
  giveUpDelivery,
  noteChecks,
  noteDelivery,
  notePreparation,
  waitsFor,
} from '../domain/landing/steps.js';
import type { Conversation } from '../domain/state/conversation.js';
import type { ConversationEvent } from '../domain/state/events.js';
import { isLanding, isWorktreeGoing } from '../domain/state/queries.js';
import type { HeldLanding, PreparedLanding } from '../domain/state/shapes.js';
import { noteWorktreeRemoved } from '../domain/turns/checkout.js';
import { CheckoutHistory } from '../projections/checkouts.js';
import { Conversations } from '../projections/conversations.js';

export type LandingChoice = BodyOf<'POST conversations/:id/landing'>;
type Outcome = (conversation: Conversation, context: CommandContext) => ConversationEvent[];

/** Takes each landing through its steps, on the server that its host has joined, and then removes the worktree. */
@Injectable()
export class Landings extends Process implements OnApplicationBootstrap {
  /** Whether the conversation has the work of a completed task that is to land. The tasks' module sets it. */
  isTasksToLand: (id: string) => boolean = () => false;

  private findUnderWay = (): Conversation[] => [];

  constructor(
    private readonly commands: ConversationCommands,
    private readonly conversations: Conversations,
    private readonly checkouts: CheckoutHistory,
    private readonly hosts: Hosts,
    private readonly actors: Actors,
    private readonly withheld: WithheldSecrets,
    log: Logger,
  ) {
    super(log);
  }

  onApplicationBootstrap(): void {
    this.findUnderWay = this.conversations.tracking((one) => isLanding(one) || isWorktreeGoing(one));
    const wakeAll = (): void => this.findUnderWay().forEach(({ id }) => void this.wake(id));
    this.conversations.changes.subscribe(({ id, before, state }) => {
      if (before?.landing !== state.landing) wakeAll();
      else if (state.closing) void this.wake(id);
      if (before?.landing?.state === 'checking' && state.landing?.cancelledBy) this.endChecks(state);
    });
    this.hosts.changes.subscribe(wakeAll);
    wakeAll();
  }

  /** Why the actor may not land there. */
  obstacleFor(actor: Actor, scope: Scope): DecklogError | null {
    if (scope.host === IMPORTED)
      return new DecklogError('refused', 'An imported history has no files to land.');
    const offer = this.hosts.offersAt(scope).workspace;
    if (offer && mayLand(actor, offer)) return null;
    return new DecklogError('forbidden', `${actor.id} may not land in the workspace ${scope.workspace}.`);
  }

  /** With `once`, it does nothing if the conversation has ever had a landing. */
  async request(
    id: string,
    actor: Actor,
    { squash = false, pullRequest = false, message }: LandingChoice,
    metadata: Metadata,
    { once, ...terms }: { once?: boolean } & Pick<HeldLanding, 'rechecks'> = {},
  ): Promise<void> {
    await this.commands.executeWithLookups(id, metadata, ({ state, head }, context) => {
      if (once && state.landing) return [];
      const obstacle = this.obstacleFor(actor, state.binding.scope);
      if (obstacle) throw obstacle;
      const { mask } = this.withheld;
      const text = mask.text(commitMessage(state, message, head.hash as string));
      const request = { by: actor.id, author: this.actors.authorOf(actor.id), text, squash, pullRequest };
      return requestLanding(state, { ...request, ...terms, revision: head.revision }, context);
    });
  }

  protected override workOf(id: string): Work[] {
    const conversation = this.conversations.find(id);
    const host = conversation && this.hosts.held(conversation.binding.scope.host)?.calls;
    if (!host) return [];
    const { landing, binding } = conversation;
    if (landing && isLanding(conversation)) {
      const isWaiting = landing.state === 'waiting' && landing.base && this.mustWait(conversation, landing);
      return isWaiting ? [] : [{ key: id, run: () => this.step(host, conversation, landing) }];
    }
    const isDue = isWorktreeGoing(conversation) && binding.state === 'stopped';
    return isDue ? [{ key: id, run: () => this.dropWorktree(host, conversation) }] : [];
  }

  private async step(host: HostCalls, conversation: Conversation, landing: HeldLanding): Promise<void> {
    const outcome = await this.ask(host, conversation, landing).catch((error: unknown): Outcome => {
      // Only the branch can tell whether a delivery that broke off has happened.
      if (landing.state === 'delivering' && !isRefusal(error)) {
        if (!landing.cancelledBy) throw error;
        return (_, context) => giveUpDelivery(landing as PreparedLanding, context);
      }
      const detail = this.wordsOf(error);
      return (_, context) => failLanding({ code: 'land-refused', detail }, context);
    });
    // A server that has lost the host may be late with an answer to the same question.
    await this.commands.executeWithLookups(
      conversation.id,
      systemMetadata('reactor'),
      ({ state }, context) => {
        if (!isDeepStrictEqual(state.landing, landing)) return [];
        if (landing.state === 'delivering' || this.mayStillLand(landing.by, state))
          return outcome(state, context);
        return failLanding(
          { code: 'land-refused', detail: `${landing.by} may no longer land here.` },
          context,
        );
      },
    );
  }

  /** Checks can take long, and meanwhile whoever asked may be removed, or lose the right. */
  private mayStillLand(id: string, { binding }: Conversation): boolean {
    const actor = this.actors.personOf(id);
    return actor !== undefined && !this.obstacleFor(actor, binding.scope);
  }

  private async ask(host: HostCalls, conversation: Conversation, landing: HeldLanding): Promise<Outcome> {
    const place = { conversation: conversation.id, workspace: conversation.binding.scope.workspace };
    const { author, at, text, squash, pullRequest, work } = landing;
    if (landing.state === 'waiting') {
      await this.closeLastTurn(host, conversation);
      const preparation = await host.prepareLanding({
        ...place,
        author,
        at,
        text,
        squash,
        pullRequest,
        work,
      });
      return (state, context) =>
        notePreparation(preparation, this.mustWait(state, { ...landing, base: preparation.base }), context);
    }
    const prepared = landing as PreparedLanding;
    const { base, onto, commit } = prepared;
    if (landing.state === 'checking') {
      const checks = await host.checkLanding({
        ...place,
        commit,
        onto,
        work: prepared.work,
        rechecks: landing.rechecks ?? [],
      });
      return (_, context) => noteChecks(prepared, checks, context);
    }
    const earlier = conversation.pullRequest ?? null;
    const delivery = await host.deliverLanding({ ...place, base, onto, commit, text, pullRequest, earlier });
    return (state, context) => noteDelivery(state, prepared, delivery, context);
  }

  /** If the host misses this, they run to their end, and count for nothing. */
  private endChecks({ id, binding: { scope } }: Conversation): void {
    this.hosts
      .held(scope.host)
      ?.calls.endLandingChecks({ conversation: id, workspace: scope.workspace })
      .catch((err: unknown) => this.log.warn({ err, conversation: id }, 'Checks could not be ended'));
  }

  /** Taking turns only spares checks that would be outrun. That the base moves from where it was keeps it right. */
  private mustWait({ id, binding: { scope } }: Conversation, landing: HeldLanding): boolean {
    return this.findUnderWay().some((other) => {
      if (other.id === id || !other.landing || !isLanding(other)) return false;
      const { host, workspace } = other.binding.scope;
      return (
        workspace === scope.workspace && this.hosts.isConnected(host) && waitsFor(landing, other.landing)
      );
    });
  }

  private async dropWorktree(host: HostCalls, conversation: Conversation): Promise<void> {
    const { id, binding, closing, landed } = conversation;
    await this.closeLastTurn(host, conversation);
    const work = closing === 'landed' && landed ? landed.work : null;
    const refusal = await host
      .dropWorktree({ conversation: id, workspace: binding.scope.workspace, work })
      .then(
        () => null,
        (error: unknown) => this.wordsOf(error),
      );
    await this.commands.execute(id, systemMetadata('reactor'), (state, context) =>
      refusal === null
        ? noteWorktreeRemoved(state, binding.execution)
        : keepWorktree(state, refusal, context),
    );
  }

  /** The diff of a turn that a crash cut off is read from the worktree, which is about to go. */
  private async closeLastTurn(host: HostCalls, { id, binding }: Conversation): Promise<void> {
    const last = this.checkouts.turns(id).at(-1);
    if (!last?.before || last.after) return;
    const taken = await host.snapshotWorktree({ conversation: id, workspace: binding.scope.workspace });
    await this.commands.execute(id, systemMetadata('reactor'), () =>
      taken ? [{ type: 'snapshot-taken', item: last.item, edge: 'after', ...taken }] : [],
    );
  }

  /** A host that is away is asked again. */
  private wordsOf(err: unknown): string {
    if (isRefusal(err)) return [err.message, err.suggestion].filter(Boolean).join(' ');
    if (isOutage(err)) throw err;
    this.log.error({ err }, 'A host failed to land or remove a worktree');
    return 'The host had an error. See its log.';
  }
}

function isRefusal(error: unknown): error is DecklogError {
  return error instanceof DecklogError && error.code !== 'internal' && !isOutage(error);
}
