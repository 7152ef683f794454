// What people ask for: a landing, or a discard. The steps that follow are in steps.ts.
import { DecklogError, PullRequest, shortCommit } from '../../../contracts/index.js';
import type { CommandContext } from '../../../event-sourcing/index.js';
import type { Conversation, Evolvers } from '../state/conversation.js';
import type { ConversationEvent, LandingEvent } from '../state/events.js';
import { hasBackgroundWork, isLanding, isUndoing, isWorking, isWorktreeGoing } from '../state/queries.js';
import type { HeldLanding } from '../state/shapes.js';
import { forceStopUnasked } from '../stops/begin-stop.js';
import { notice } from '../turns/messages.js';
import { endCancelled } from './steps.js';

export interface LandingRequest extends Pick<
  HeldLanding,
  'by' | 'author' | 'text' | 'squash' | 'pullRequest' | 'rechecks'
> {
  /** Of the event whose hash the trailer has. */
  revision: number;
}

export function obstacleToLanding(conversation: Conversation): DecklogError | null {
  const obstacle = obstacleToBoth(conversation);
  if (obstacle) return obstacle;
  if (conversation.binding.state === 'stopped') return null;
  const isAtRest = conversation.binding.admission === 'open' && !conversation.run.hostAway;
  if (isAtRest && !isWorking(conversation) && !hasBackgroundWork(conversation)) return null;
  return new DecklogError(
    'refused',
    'The agent may still be at work, in a turn or in the background.',
    'Wait until it is done, or force-stop it.',
  );
}

export function obstacleToDiscard(conversation: Conversation): DecklogError | null {
  if (conversation.pullRequest?.state !== 'open') return obstacleToBoth(conversation);
  return new DecklogError(
    'refused',
    'Its pull request is open.',
    `Close ${conversation.pullRequest.url} first.`,
  );
}

function obstacleToBoth(conversation: Conversation): DecklogError | null {
  const { isolation, worktreeBranch, landed, landing } = conversation;
  if (isolation === 'shared')
    return new DecklogError(
      'refused',
      "The agent works in a shared folder, where its changes cannot be told from other people's.",
      'Use git there. "decklog new --isolation worktree" starts work that can be landed or discarded.',
    );
  if (isLanding(conversation))
    return new DecklogError('conflict', `${landing?.by} is landing it.`, 'Wait for that, or cancel it.');
  if (isUndoing(conversation)) return new DecklogError('conflict', 'An undo is under way.');
  if (worktreeBranch !== null && !isWorktreeGoing(conversation)) return null;
  const last = landed ? ` Its work landed on ${landed.base} as ${shortCommit(landed.commit)}.` : '';
  return new DecklogError('refused', `The conversation has no worktree.${last}`);
}

export function requestLanding(
  conversation: Conversation,
  request: LandingRequest,
  context: CommandContext,
): ConversationEvent[] {
  const obstacle = obstacleToLanding(conversation);
  if (obstacle) throw obstacle;
  return [
    { type: 'landing-requested', id: context.id, ...request },
    ...notice(
      `${request.by} asked ${request.pullRequest ? 'for a pull request' : 'to land the work'}.`,
      context,
    ),
  ];
}

/** A delivery may have happened already, so it gets one more try at finding out. */
export function cancelLanding(
  conversation: Conversation,
  by: string,
  context: CommandContext,
): ConversationEvent[] {
  const { landing } = conversation;
  if (!landing || !isLanding(conversation)) throw new DecklogError('refused', 'No landing is under way.');
  if (landing.cancelledBy) return [];
  const ending = landing.state === 'delivering' ? [] : endCancelled(by, context);
  return [{ type: 'landing-cancel-requested', by }, ...ending];
}

export function discard(
  conversation: Conversation,
  by: string,
  context: CommandContext,
): ConversationEvent[] {
  const obstacle = obstacleToDiscard(conversation);
  if (obstacle) throw obstacle;
  return [
    { type: 'discard-requested' },
    ...notice(`${by} discarded the work. Its diffs stay.`, context),
    ...forceStopUnasked(conversation, 'discarded', context),
  ];
}

export function notePullRequest(
  conversation: Conversation,
  pullRequest: PullRequest,
  context: CommandContext,
): ConversationEvent[] {
  const { url, state } = pullRequest;
  if (conversation.pullRequest?.url !== url || conversation.pullRequest.state === state) return [];
  const isDone = state === 'merged' || (state === 'closed' && conversation.closing !== undefined);
  return [
    { type: 'pull-request-seen', pullRequest },
    ...notice(`The pull request ${url} is ${state}.`, context),
    ...(isDone ? forceStopUnasked(conversation, 'landed', context) : []),
  ];
}

export function keepWorktree(
  conversation: Conversation,
  reason: string,
  context: CommandContext,
): ConversationEvent[] {
  return conversation.closing ? [{ type: 'worktree-kept', reason }, ...notice(reason, context)] : [];
}

export const landingEvolvers: Evolvers<LandingEvent> = {
  'landing-requested'(conversation, { id, by, author, text, squash, pullRequest, rechecks }, at) {
    const unknown = { base: null, onto: null, work: null, commit: null, failure: null };
    const asked = { id, by, at, author, text, squash, pullRequest, ...(rechecks && { rechecks }) };
    conversation.landing = { ...asked, ...unknown, state: 'waiting', checks: [], rounds: 0 };
    conversation.lastActivityAt = at;
    delete conversation.keptBecause;
  },
  'landing-postponed': (conversation, { base, work }) =>
    advance(conversation, { state: 'waiting', base, work, commit: null, checks: [] }),
  'landing-prepared'(conversation, { base, onto, work, commit }) {
    const rounds = (conversation.landing?.rounds ?? 0) + 1;
    advance(conversation, { state: 'checking', base, onto, work, commit, rounds });
  },
  'landing-checked': ({ landing }, { command, exit, output }) =>
    void landing?.checks.push({ command, exit, output }),
  'landing-passed': (conversation) => advance(conversation, { state: 'delivering' }),
  'landing-cancel-requested': (conversation, { by }) => advance(conversation, { cancelledBy: by }),
  'landing-failed': (conversation, { failure }) => advance(conversation, { state: 'failed', failure }),
  'landing-finished'(conversation, { base, commit, work, pullRequest }, at) {
    advance(conversation, { state: pullRequest ? 'proposed' : 'landed' });
    const delivered = { base, commit, work, at };
    if (pullRequest) Object.assign(conversation, { pullRequest, proposed: delivered });
    else Object.assign(conversation, { landed: delivered, closing: 'landed' });
  },
  'pull-request-seen'(conversation, { pullRequest }, at) {
    conversation.pullRequest = pullRequest;
    const { proposed, worktreeBranch } = conversation;
    if (pullRequest.state !== 'merged' || !proposed || conversation.closing) return;
    conversation.landed = { ...proposed, commit: pullRequest.mergeCommit ?? proposed.commit, at };
    if (worktreeBranch !== null) conversation.closing = 'landed';
  },
  'discard-requested'(conversation) {
    conversation.closing = 'discarded';
    delete conversation.keptBecause;
  },
  'worktree-kept'(conversation, { reason }) {
    conversation.keptBecause = reason;
    delete conversation.closing;
  },
};

function advance({ landing }: Conversation, changes: Partial<HeldLanding>): void {
  if (landing) Object.assign(landing, changes);
}
