import { filter, firstValueFrom, race, takeUntil, timer } from 'rxjs';
import { Routes, type Caller, type Handlers } from '../../api/index.js';
import { DecklogError, Landing, LandingStatus } from '../../contracts/index.js';
import { Hosts } from '../../hosts/index.js';
import { ConversationCommands } from '../conversation-commands.js';
import { cancelLanding, discard, obstacleToDiscard, obstacleToLanding } from '../domain/landing/landing.js';
import type { Conversation } from '../domain/state/conversation.js';
import { isBeingForceStopped, isLanding, isWorktreeGoing } from '../domain/state/queries.js';
import type { HeldLanding } from '../domain/state/shapes.js';
import { Landings } from '../processes/landings.js';
import { PullRequests } from '../processes/pull-requests.js';
import { Conversations } from '../projections/conversations.js';

/** Shorter than the minute after which proxies commonly drop a silent request. */
const WAIT_MS = 20_000;
/** After that, the answer has the state that was last seen. */
const FORGE_WAIT_MS = 3000;

@Routes()
export class LandingRoutes {
  constructor(
    private readonly commands: ConversationCommands,
    private readonly conversations: Conversations,
    private readonly landings: Landings,
    private readonly pullRequests: PullRequests,
    private readonly hosts: Hosts,
  ) {}

  readonly handlers: Handlers = {
    'POST conversations/:id/landing': async ({ caller, id, body }) => {
      this.requireHost(this.visibleTo(caller, id));
      // A task is over a moment before its agent has stopped.
      await this.conversations.until(id, (conversation) => !isBeingForceStopped(conversation));
      await this.landings.request(id, caller, body, caller.metadata);
      return this.statusFor(caller, id);
    },
    'GET conversations/:id/landing': async ({ caller, id, query }) => {
      const conversation = this.visibleTo(caller, id);
      if (query.wait === 'true' && (isLanding(conversation) || isWorktreeGoing(conversation)))
        await this.nextStep(conversation);
      else if (conversation.pullRequest)
        await firstValueFrom(race(this.pullRequests.look(id), timer(FORGE_WAIT_MS)));
      return this.statusFor(caller, id);
    },
    'DELETE conversations/:id/landing': async ({ caller, id }) => {
      const { creator, landing, binding } = this.visibleTo(caller, id);
      const obstacle = this.landings.obstacleFor(caller, binding.scope);
      if (obstacle && ![creator, landing?.by].includes(caller.id)) throw obstacle;
      await this.commands.execute(id, caller.metadata, (conversation, context) =>
        cancelLanding(conversation, caller.id, context),
      );
      return this.statusFor(caller, id);
    },
    'POST conversations/:id/discard': async ({ caller, id }) => {
      if (this.visibleTo(caller, id).pullRequest?.state === 'open') await this.pullRequests.refresh(id);
      this.requireHost(this.visibleTo(caller, id));
      await this.commands.asOwner({ caller, id }, (conversation, context) =>
        discard(conversation, caller.id, context),
      );
      return this.statusFor(caller, id);
    },
  };

  /** An admin may discard with no grant, and so must be able to see how that went. A task's held work waits for any lander. */
  private visibleTo(caller: Caller, id: string): Conversation {
    return caller.role === 'admin' || (caller.role === 'member' && this.landings.isTasksToLand(id))
      ? this.conversations.require(id)
      : this.conversations.observedBy(caller, id);
  }

  /** It would be carried out once the host is back, which may be long after its asker has left. */
  private requireHost({ isolation, binding }: Conversation): void {
    if (isolation === 'worktree' && !this.hosts.isConnected(binding.scope.host))
      throw new DecklogError(
        'unavailable',
        "The agent's host is not connected.",
        'Try again once it is back.',
      );
  }

  private nextStep({ id, landing, closing, binding }: Conversation): Promise<unknown> {
    return firstValueFrom(
      this.conversations.changes.pipe(
        filter((step) => step.id === id),
        filter(
          ({ state }) =>
            state.landing?.state !== landing?.state ||
            state.closing !== closing ||
            state.binding.state !== binding.state,
        ),
        takeUntil(timer(WAIT_MS)),
      ),
      { defaultValue: null },
    );
  }

  private statusFor(caller: Caller, id: string): LandingStatus {
    const conversation = this.visibleTo(caller, id);
    const {
      landing,
      pullRequest = null,
      keptBecause = null,
      worktreeBranch,
      creator,
      binding,
    } = conversation;
    const isStuck = isWorktreeGoing(conversation) && binding.state === 'uncertain';
    const isOwner = caller.role === 'admin' || caller.id === creator;
    const cannotLand = this.landings.obstacleFor(caller, binding.scope) ?? obstacleToLanding(conversation);
    return {
      landing: landing ? viewOf(landing) : null,
      pullRequest,
      worktree:
        isWorktreeGoing(conversation) && !isStuck ? 'going' : worktreeBranch === null ? 'none' : 'present',
      kept: isStuck ? "The worktree goes once the agent's stop is settled, which is uncertain." : keptBecause,
      cannotLand: cannotLand?.message ?? null,
      cannotDiscard: isOwner
        ? (obstacleToDiscard(conversation)?.message ?? null)
        : 'Only its creator or an admin may discard it.',
    };
  }
}

function viewOf({ id, by, at, state, base, commit, checks, failure }: HeldLanding): Landing {
  return { id, by, at, state, base, commit, checks, failure };
}
