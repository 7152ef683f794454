import {
  DecklogError,
  POLICY_MODES,
  startingPolicy,
  type ConversationPolicy,
  type Isolation,
  type PolicyMode,
  type SeatOffer,
} from '../../../contracts/index.js';
import type { CommandContext } from '../../../event-sourcing/index.js';
import type { Conversation, Evolvers } from '../state/conversation.js';
import type { ConversationEvent, PolicyEvent, RevisionEvent } from '../state/events.js';
import { waitingPrompts } from '../state/queries.js';
import type { RunPolicy } from '../state/shapes.js';
import { notice } from './messages.js';

export function policyOf({ run, planning }: Conversation): ConversationPolicy {
  return { mode: run.policy.mode, modes: run.policy.modes, planning };
}

/** It holds from the next tool call. A question that is already shown still waits for its answer. */
export function switchPolicy(
  conversation: Conversation,
  actor: string,
  wanted: PolicyMode,
  context: CommandContext,
): ConversationEvent[] {
  const { mode, modes } = conversation.run.policy;
  if (!modes.includes(wanted)) {
    throw new DecklogError(
      'refused',
      `The seat ${conversation.binding.scope.seat} does not permit the policy ${wanted}.`,
      `Choose from ${modes.join(', ')}, or add it to the seat's policy.modes in decklog.yaml.`,
    );
  }
  if (wanted === mode) return [];
  return [
    { type: 'policy-switched', mode: wanted },
    ...notice(`${actor} switched the policy from ${mode} to ${wanted}.`, context),
  ];
}

/** A controller's choice carries over to the next run, for as long as the seat permits it. */
export function policyOfNewRun(seat: SeatOffer, isolation?: Isolation, earlier?: RunPolicy): RunPolicy {
  const offered = { modes: seat.policyModes, rules: seat.policyRevision };
  if (earlier?.chosen && seat.policyModes.includes(earlier.mode))
    return { ...offered, mode: earlier.mode, chosen: true };
  // A worktree's default asks less, so a conversation that has run in another mode is never moved into it.
  const starting = startingPolicy(seat, isolation);
  return { ...offered, mode: earlier && earlier.mode !== starting ? seat.policy : starting, chosen: false };
}

export function noticeOfImposedPolicy(
  { run, isolation }: Conversation,
  seat: SeatOffer,
  context: CommandContext,
): ConversationEvent[] {
  const { mode } = policyOfNewRun(seat, isolation, run.policy);
  if (mode === run.policy.mode) return [];
  const text = `The seat's settings have changed, so the policy is now ${mode}, not ${run.policy.mode}.`;
  // The same decision may give another notice.
  return notice(text, { ...context, id: `${context.id}.policy` });
}

/** After a reload. It can make a running agent's mode stricter, but frees it only if the seat permits nothing else. */
export function followSeatsPolicy(
  { run, isolation }: Conversation,
  seat: SeatOffer,
  context: CommandContext,
): ConversationEvent[] {
  const { mode } = run.policy;
  const policy = policyOfNewRun(seat, isolation, run.policy);
  if (policy.modes.includes(mode) && POLICY_MODES.indexOf(mode) < POLICY_MODES.indexOf(policy.mode))
    policy.mode = mode;
  const outcome =
    policy.mode === mode ? `Its mode is still ${mode}.` : `Its mode is now ${policy.mode}, not ${mode}.`;
  return [
    { type: 'policy-revised', policy },
    ...notice(`The seat's policy has changed. ${outcome}`, context),
  ];
}

export const revisionEvolvers: Evolvers<RevisionEvent> = {
  'policy-revised'(conversation, { policy }) {
    conversation.run.policy = policy;
    revisePolicy(conversation);
  },
};

export const policyEvolvers: Evolvers<PolicyEvent> = {
  'policy-switched'(conversation, { mode }) {
    const { run } = conversation;
    run.policy.mode = mode;
    run.policy.chosen = true;
    revisePolicy(conversation);
  },
};

export function revisePolicy(conversation: Conversation): void {
  const { binding, run, planning } = conversation;
  binding.policyRevision = revisionOf(run.policy) + (planning ? '.plan' : '');
  // They are the controller's own, so the switch speaks for them too. Left as they were, dispatch would refuse them.
  for (const item of waitingPrompts(conversation)) {
    item.policyRevision = binding.policyRevision;
    item.revision += 1;
  }
}

export function revisionOf({ rules, mode }: RunPolicy): string {
  return `${rules}.${mode}`;
}
