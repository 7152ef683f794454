import type { ConversationPolicy, PolicyMode } from '../../../contracts/index.js';
import type { Evolvers } from '../conversation.js';
import { waitingPrompts } from '../queue/queue-states.js';

export interface RunPolicy extends ConversationPolicy {
  /** The revision of the seat's own settings, which a switch does not change. */
  rules: string;
  /** Whether a controller chose the mode. If not, the next run takes the seat's. */
  chosen: boolean;
}

export type PolicyEvent = { type: 'policy-switched'; mode: PolicyMode };

export const policyEvolvers: Evolvers<PolicyEvent> = {
  'policy-switched'(conversation, { mode }) {
    const { binding, run } = conversation;
    run.policy.mode = mode;
    run.policy.chosen = true;
    binding.policyRevision = revisionOf(run.policy);
    // They are the controller's own, so the switch speaks for them too. Left as they were, dispatch would refuse them.
    for (const item of waitingPrompts(conversation)) {
      item.policyRevision = binding.policyRevision;
      item.revision += 1;
    }
  },
};

export function revisionOf({ rules, mode }: RunPolicy): string {
  return `${rules}.${mode}`;
}
