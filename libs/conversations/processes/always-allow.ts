import { Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { Actors } from '../../access/index.js';
import { MEMBERS, type NumberedObservation } from '../../contracts/index.js';
import { allowableIn, type Allowable } from '../../contracts/intents.js';
import { Logger, Process, Projector, systemMetadata, type Work } from '../../event-sourcing/index.js';
import { Hosts, offeredTo } from '../../hosts/index.js';
import { ConversationCommands } from '../conversation-commands.js';
import type { PendingEffect } from '../domain/runs/effects.js';
import type { HeldRule } from '../domain/state/allow-rules.js';
import type { Conversation } from '../domain/state/conversation.js';
import { allowableOf, answerByRule, takesAnswers } from '../domain/turns/answers-by-rule.js';
import { AllowRules, Conversations } from '../projections/conversations.js';
import { LiveRuns } from './live-runs.js';

/** Says which always-allow rules hold in a conversation, and answers the waiting approvals that they cover. */
@Injectable()
export class AlwaysAllow extends Process implements OnApplicationBootstrap {
  constructor(
    private readonly commands: ConversationCommands,
    private readonly conversations: Conversations,
    private readonly rules: AllowRules,
    private readonly runs: LiveRuns,
    private readonly hosts: Hosts,
    private readonly actors: Actors,
    private readonly projector: Projector,
    log: Logger,
  ) {
    super(log);
  }

  onApplicationBootstrap(): void {
    this.conversations.changes.subscribe(({ id }) => void this.wake(id));
    this.hosts.changes.subscribe((host) => this.runs.on(host).forEach(({ id }) => void this.wake(id)));
    this.rules.changes.subscribe(() => this.conversations.running().forEach(({ id }) => void this.wake(id)));
  }

  /**
   * Whether the actor could start such a conversation themselves. A rule for a workspace holds only where its author
   * could, so it reaches no seat that is closed to them, and lapses with their right to the workspace.
   */
  mayStartLike(id: string, { binding: { scope } }: Conversation): boolean {
    const role = this.actors.find(id)?.role;
    const offering = this.hosts.offerings().find(({ host }) => host === scope.host);
    if (!role || !MEMBERS.includes(role) || !offering) return false;
    const { seats, workspaces } = offeredTo({ id, role }, offering).inventory;
    return (
      seats.some((seat) => seat.id === scope.seat) && workspaces.some((one) => one.id === scope.workspace)
    );
  }

  /** The rule for a question that has just come. Another server may have revoked it a moment ago, so the log is asked. */
  async ruleForNew({ conversation: id, observation }: NumberedObservation): Promise<HeldRule | undefined> {
    if (observation.type !== 'decision-requested') return undefined;
    const conversation = this.conversations.find(id);
    const wanted = allowableIn(observation.intent);
    if (!conversation || !this.ruleFor(conversation, wanted)) return undefined;
    await this.projector.reachHead();
    return this.ruleFor(conversation, wanted);
  }

  /** A host keeps a connection's answer for the whole run. So it is given another once the rule behind that has gone. */
  revocationsFor(conversation: Conversation): PendingEffect[] {
    const admitted = conversation.run.hostsByRule;
    if (!admitted) return [];
    const inForce = this.rules.of(conversation).filter((rule) => this.holds(rule, conversation));
    return admitted
      .filter(({ rule }) => !inForce.some(({ id }) => id === rule))
      .map(({ nativeRequest }) => ({
        id: `${nativeRequest}.revoked`,
        type: 'answer',
        nativeRequest,
        allow: false,
        reason: '',
      }));
  }

  protected override workOf(id: string): Work[] {
    const conversation = this.conversations.find(id);
    const run = (): Promise<unknown> =>
      this.commands.executeWithLookups(id, systemMetadata('reactor'), ({ state }, context) => {
        const covered = this.firstCovered(state);
        return covered ? answerByRule(covered.decision, covered.rule, context) : [];
      });
    return conversation && this.firstCovered(conversation) ? [{ key: id, run }] : [];
  }

  private firstCovered(conversation: Conversation): { decision: string; rule: HeldRule } | undefined {
    if (!takesAnswers(conversation)) return undefined;
    for (const question of conversation.questions) {
      const rule = this.ruleFor(conversation, allowableOf(question));
      if (rule) return { decision: question.id, rule };
    }
    return undefined;
  }

  private ruleFor(conversation: Conversation, wanted: Allowable | null): HeldRule | undefined {
    return this.rules
      .of(conversation)
      .find(
        (rule) =>
          rule.covers === wanted?.covers && rule.text === wanted.text && this.holds(rule, conversation),
      );
  }

  private holds(rule: HeldRule, conversation: Conversation): boolean {
    return rule.conversation !== null || this.mayStartLike(rule.by, conversation);
  }
}
