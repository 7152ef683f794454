import { randomUUID } from 'node:crypto';
import { Routes, type Call, type Caller, type Handlers } from '../../api/index.js';
import { DecklogError, MEMBERS, type AllowRule } from '../../contracts/index.js';
import { CommandBus } from '../../event-sourcing/index.js';
import { Placements } from '../../hosts/index.js';
import { requireController } from '../domain/access/control.js';
import {
  isSameRule,
  makeRule,
  revokeRule,
  ruleStreamOf,
  type HeldRule,
} from '../domain/state/allow-rules.js';
import { requireAllowable } from '../domain/turns/answers-by-rule.js';
import { AlwaysAllow } from '../processes/always-allow.js';
import { AllowRules, Conversations } from '../projections/conversations.js';

/** CHAT-01 lets no approval offer more than "Allow once", so a rule is made here, and then answers the approval. */
@Routes()
export class AllowRuleRoutes {
  constructor(
    private readonly bus: CommandBus,
    private readonly conversations: Conversations,
    private readonly rules: AllowRules,
    private readonly alwaysAllow: AlwaysAllow,
    private readonly placements: Placements,
  ) {}

  readonly handlers: Handlers = {
    'POST conversations/:id/allow-rules': (call) => this.make(call),
    'GET allow-rules': async ({ caller, query }) => {
      const among =
        query.conversation === undefined
          ? this.every()
          : this.rules.of(this.conversations.observedBy(caller, query.conversation));
      const rules = await this.visibleTo(caller, among);
      return { items: rules.sort((first, second) => second.at.localeCompare(first.at)).map(shown) };
    },
    'DELETE allow-rules/:id': (call) => this.revoke(call),
  };

  private async make({ caller, id, body }: Call<'POST conversations/:id/allow-rules'>): Promise<AllowRule> {
    const now = new Date().toISOString();
    const conversation = requireController(this.conversations.find(id) ?? null, caller.id, 'approve', now);
    const { seat, workspace } = conversation.binding.scope;
    if (body.scope === 'workspace' && !this.alwaysAllow.mayStartLike(caller.id, conversation)) {
      throw new DecklogError(
        'forbidden',
        `A rule for the whole workspace needs a member who may use ${workspace} and the seat ${seat}.`,
        'Allow it for this conversation instead.',
      );
    }
    const rule = {
      id: randomUUID(),
      ...requireAllowable(conversation, body),
      workspace,
      conversation: body.scope === 'workspace' ? null : id,
      by: caller.id,
    };
    const { state } = await this.bus.execute(this.rules, ruleStreamOf(rule), caller.metadata, (rules) =>
      makeRule(rules, rule),
    );
    await this.alwaysAllow.wake(id);
    return shown(state.find((held) => isSameRule(held, rule)) as HeldRule);
  }

  private async revoke({ caller, id }: Call<'DELETE allow-rules/:id'>): Promise<AllowRule> {
    const [rule] = await this.visibleTo(
      caller,
      this.every().filter((one) => one.id === id),
    );
    if (!rule) throw new DecklogError('not_found', 'There is no such rule.');
    const grant =
      rule.conversation === null ? null : this.conversations.grantOf(caller.id, rule.conversation);
    if (grant !== null && !grant?.capabilities.includes('approve'))
      throw new DecklogError('forbidden', "Revoking a conversation's rule needs the approve capability.");
    await this.bus.execute(this.rules, ruleStreamOf(rule), caller.metadata, (rules) => revokeRule(rules, id));
    return shown(rule);
  }

  private every(): HeldRule[] {
    return [...this.rules.all.values()].flat();
  }

  /** A workspace's rules come from many conversations, so a guest of one is not shown them. */
  private async visibleTo(caller: Caller, rules: HeldRule[]): Promise<HeldRule[]> {
    const usable = MEMBERS.includes(caller.role)
      ? (await this.placements.inventoryFor(caller)).workspaces
      : [];
    return rules.filter(({ workspace, conversation }) =>
      conversation === null
        ? caller.role === 'admin' || usable.some(({ id }) => id === workspace)
        : this.conversations.grantOf(caller.id, conversation)?.capabilities.includes('observe'),
    );
  }
}

function shown({ decision: _, ...rule }: HeldRule): AllowRule {
  return rule;
}
