// What follows from each answer of the host. The base moves only once the log names the commit, and its passed checks.
import {
  LandingCheck,
  LandingFailure,
  shortCommit,
  verdictOf,
  type Delivery,
  type Preparation,
} from '../../../contracts/index.js';
import type { CommandContext } from '../../../event-sourcing/index.js';
import type { Conversation } from '../state/conversation.js';
import type { ConversationEvent } from '../state/events.js';
import type { HeldLanding, PreparedLanding } from '../state/shapes.js';
import { forceStopUnasked } from '../stops/begin-stop.js';
import { notice } from '../turns/messages.js';

const MAX_ROUNDS = 5;
const MAX_NAMED_FILES = 50;

/** Whether the first must wait for the other, which is on the same branch or may turn out to be. */
export function waitsFor(landing: HeldLanding, other: HeldLanding): boolean {
  if (landing.pullRequest || other.pullRequest || (other.base ?? landing.base) !== landing.base) return false;
  return other.state !== 'waiting' || other.at + other.id < landing.at + landing.id;
}

export function notePreparation(
  preparation: Preparation,
  mustWait: boolean,
  context: CommandContext,
): ConversationEvent[] {
  const { base, onto } = preparation;
  if (preparation.outcome === 'nothing')
    return failLanding({ code: 'land-nothing', detail: `${base} has all of this work already.` }, context);
  if (preparation.outcome === 'conflict') {
    const { paths } = preparation;
    const more = paths.length > MAX_NAMED_FILES ? ` and ${paths.length - MAX_NAMED_FILES} more` : '';
    const detail = `The work conflicts with ${base} in ${paths.slice(0, MAX_NAMED_FILES).join(', ')}${more}.`;
    const prompt = `${detail} ${howToMerge(base, onto)}, resolve each conflict so that both changes keep their purpose, and commit the merge.`;
    return failLanding({ code: 'land-conflict', detail, prompt }, context);
  }
  const { work, commit, object, brings } = preparation;
  if (!mustWait) return [{ type: 'landing-prepared', base, onto, work, commit, object, brings }];
  return [
    { type: 'landing-postponed', base, work },
    ...notice(`The landing waits for an earlier one on ${base}.`, context),
  ];
}

export function noteChecks(
  { base, onto }: PreparedLanding,
  checks: LandingCheck[],
  context: CommandContext,
): ConversationEvent[] {
  const ran = checks.map((check): ConversationEvent => ({ type: 'landing-checked', ...check }));
  const failed = checks.find(({ exit }) => exit !== 0);
  if (!failed) return [...ran, { type: 'landing-passed' }];
  const detail = `"${failed.command}" failed with exit code ${failed.exit}.`;
  const prompt =
    `Your work could not land: ${detail} It ran in a new checkout of your work merged with ${base}, which has none of the files that git ignores. ` +
    `${howToMerge(base, onto)}, and mend the cause. Do not weaken the check. Its output ended:\n\n${failed.output}`;
  return [...ran, ...failLanding({ code: 'land-check-failed', detail, prompt }, context)];
}

export function noteDelivery(
  conversation: Conversation,
  { base, commit, work, rounds, checks, cancelledBy }: PreparedLanding,
  delivery: Delivery,
  context: CommandContext,
): ConversationEvent[] {
  if (delivery.outcome === 'outrun') {
    if (cancelledBy) return endCancelled(cancelledBy, context);
    const detail = `${base} moved during each of ${MAX_ROUNDS} rounds of checks.`;
    if (rounds >= MAX_ROUNDS) return failLanding({ code: 'land-refused', detail }, context);
    return [
      { type: 'landing-postponed', base, work },
      ...notice(`${base} has moved, so the work is merged and checked again.`, context),
    ];
  }
  const finished = { type: 'landing-finished', base, commit, work } as const;
  const passed =
    checks.length > 0 ? ` It passed ${checks.map(({ command }) => `"${command}"`).join(', ')}.` : '';
  if (delivery.outcome === 'proposed') {
    const { pullRequest } = delivery;
    const text = `The pull request ${pullRequest.url} has the work as ${shortCommit(commit)}.${passed}`;
    return [{ ...finished, pullRequest }, ...notice(text, context)];
  }
  return [
    finished,
    ...notice(`The work landed on ${base} as ${shortCommit(commit)}.${passed}`, context),
    ...(conversation.pullRequest?.state === 'open' ? [] : forceStopUnasked(conversation, 'landed', context)),
  ];
}

export function endCancelled(by: string, context: CommandContext): ConversationEvent[] {
  return failLanding({ code: 'land-cancelled', detail: `${by} cancelled it.` }, context);
}

export function giveUpDelivery(
  { base, commit, cancelledBy }: PreparedLanding,
  context: CommandContext,
): ConversationEvent[] {
  const detail = `${cancelledBy} cancelled it before ${shortCommit(commit)} was known to have reached ${base}. Land again to find out: nothing lands twice.`;
  return failLanding({ code: 'land-unconfirmed', detail }, context);
}

export function failLanding(
  { code, detail, prompt = null }: Omit<LandingFailure, 'prompt'> & Partial<LandingFailure>,
  context: CommandContext,
): ConversationEvent[] {
  return [
    { type: 'landing-failed', failure: { code, detail, prompt } },
    ...notice(`${verdictOf(code)}. ${detail}`, context),
  ];
}

/** By its commit, since the agent may have moved its own copy of the branch. It gets that commit before its turn. */
function howToMerge(base: string, onto: string): string {
  return `Commit what you have, bring in ${base} with \`git merge ${onto}\``;
}
