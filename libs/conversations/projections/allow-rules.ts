import { Projection, Roster } from '../../event-sourcing/index.js';
import {
  allowRuleStreams,
  ruleStreamOf,
  type AllowRuleEvent,
  type HeldRule,
} from '../domain/state/allow-rules.js';
import type { Conversation } from '../domain/state/conversation.js';

@Projection({ name: 'allow-rules', version: 1 })
export class AllowRules extends Roster<HeldRule[], AllowRuleEvent> {
  readonly decider = allowRuleStreams;

  /** Its own, then its workspace's. A stream that cannot be read allows nothing. */
  of({ id, binding: { scope } }: Conversation): HeldRule[] {
    return [id, null].flatMap(
      (conversation) => this.find(ruleStreamOf({ workspace: scope.workspace, conversation })) ?? [],
    );
  }
}
