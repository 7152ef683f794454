import { DecklogError, type AllowRule } from '../../../contracts/index.js';
import type { Decider } from '../../../event-sourcing/index.js';

export const MAX_ALLOW_RULES = 200;

/** `decision` is the one whose approval it was made from. */
export type HeldRule = AllowRule & { decision: string };
export type AllowRuleEvent =
  { type: 'allow-rule-made'; rule: Omit<HeldRule, 'at'> } | { type: 'allow-rule-revoked'; rule: string };

/** The rules in force for one conversation or one workspace. A workspace's outlive every conversation. */
export const allowRuleStreams: Decider<HeldRule[], AllowRuleEvent> = {
  category: 'allow',
  types: { 'allow-rule-made': true, 'allow-rule-revoked': true },
  initial: [],
  evolve: (rules, event, at) =>
    event.type === 'allow-rule-made'
      ? [...rules, { ...event.rule, at }]
      : rules.filter(({ id }) => id !== event.rule),
};

export function ruleStreamOf({
  workspace,
  conversation,
}: Pick<AllowRule, 'workspace' | 'conversation'>): string {
  return conversation === null ? `workspace.${workspace}` : `conversation.${conversation}`;
}

/** Making one's own rule again gives no event. Another person's is a rule of its own, since it may hold on other seats. */
export function makeRule(rules: HeldRule[], rule: Omit<HeldRule, 'at'>): AllowRuleEvent[] {
  if (rules.some((earlier) => isSameRule(earlier, rule))) return [];
  if (rules.length < MAX_ALLOW_RULES) return [{ type: 'allow-rule-made', rule }];
  const problem = `${MAX_ALLOW_RULES} commands and hosts are always allowed here, which is the limit.`;
  throw new DecklogError('refused', problem, 'Revoke one, or allow this once.');
}

export function revokeRule(rules: HeldRule[], rule: string): AllowRuleEvent[] {
  return rules.some(({ id }) => id === rule) ? [{ type: 'allow-rule-revoked', rule }] : [];
}

export function isSameRule(one: Omit<AllowRule, 'at'>, other: Omit<AllowRule, 'at'>): boolean {
  return one.covers === other.covers && one.text === other.text && one.by === other.by;
}

/** How the audit names a rule, where it is made or revoked and at each call that it lets through. */
export function ruleInWords({ id, by, workspace, conversation }: Omit<AllowRule, 'at'>): string {
  return `always allowed by ${by} in ${conversation === null ? `the workspace ${workspace}` : 'the conversation'} (${id})`;
}
