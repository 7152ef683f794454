import { DecklogError, REASONS, type ReasonCode } from '../../../contracts/index.js';
import { allowableIn, type Allowable } from '../../../contracts/intents.js';
import type { CommandContext } from '../../../event-sourcing/index.js';
import { ruleInWords, type HeldRule } from '../state/allow-rules.js';
import type { Conversation } from '../state/conversation.js';
import type { ConversationEvent } from '../state/events.js';
import type { Question } from '../state/shapes.js';
import { approvalId } from './approvals.js';
import { notice } from './messages.js';

/** Whether the person in control could answer an approval now. A rule can do no more. */
export function takesAnswers({ binding, run }: Conversation): boolean {
  return binding.admission === 'open' && !run.hostAway;
}

export function allowableOf({ dialogForm, intent }: Question): Allowable | null {
  return dialogForm === 'permission' && typeof intent === 'string' ? allowableIn(intent) : null;
}

/** What a rule made from this approval would cover. It is refused wherever "Allow once" would be. */
export function requireAllowable(
  conversation: Conversation,
  shown: { approval: string; intentDigest: string },
): Allowable & { decision: string } {
  const question = conversation.questions.find(({ id }) => approvalId(conversation, id) === shown.approval);
  const refusal = (reason: ReasonCode): DecklogError => new DecklogError('refused', REASONS[reason]);
  if (!question) throw refusal('approval-not-pending');
  if (question.intentDigest !== shown.intentDigest) throw refusal('intent-mismatch');
  if (!takesAnswers(conversation))
    throw refusal(conversation.run.hostAway ? 'host-away' : 'admission-closed');
  const allowable = allowableOf(question);
  if (allowable) return { decision: question.id, ...allowable };
  throw new DecklogError(
    'refused',
    'Only a host, or a short command with no secret or special option, can always be allowed.',
    'Allow it once.',
  );
}

/** The approval that a rule was made from is answered by its author, and the transcript says so. */
export function answerByRule(decision: string, rule: HeldRule, context: CommandContext): ConversationEvent[] {
  const isOrigin = rule.decision === decision;
  const by = isOrigin ? rule.by : 'decklog:policy';
  const what = rule.covers === 'host' ? `connections to ${rule.text}` : 'this command';
  const where = rule.conversation === null ? `the workspace ${rule.workspace}` : 'this conversation';
  return [
    {
      type: 'decision-answered',
      decision,
      allow: true,
      by,
      request: null,
      rule: ruleInWords(rule),
      allowRule: rule.id,
    },
    ...(isOrigin ? notice(`${by} chose to always allow ${what} in ${where}.`, context) : []),
  ];
}

/** A rule answers only what would be put to a person, so a deny rule of the seat and a stop come first. */
export function inPlaceOfApproval(
  events: ConversationEvent[],
  rule: HeldRule,
  context: CommandContext,
): ConversationEvent[] {
  const last = events.at(-1);
  if (last?.type !== 'approval-projected') return events;
  const answer = answerByRule(last.decision, rule, context);
  return [...events.slice(0, -1), ...answer.map((event) => ({ observed: last.observed, ...event }))];
}
