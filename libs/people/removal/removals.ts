import { Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { catchError, EMPTY, map, merge, mergeMap } from 'rxjs';
import { Actors, ADMIN, liveTokens, revokeToken, type Token } from '../../access/index.js';
import { isPerson } from '../../contracts/index.js';
import {
  AllowRules,
  ConversationCommands,
  Conversations,
  forceStopUnasked,
  handOver,
  revokeGrant,
  revokeRule,
  ruleStreamOf,
  runningPrompt,
  type Conversation,
  type HeldRule,
} from '../../conversations/index.js';
import { CommandBus, Logger, Process, systemMetadata, type Work } from '../../event-sourcing/index.js';
import { cancel, Tasks } from '../../tasks/index.js';
import { Belongings } from './belongings.js';

export interface HeldToken {
  holder: string;
  token: Token;
}

interface Remains {
  /** Others hold these. */
  tokens: HeldToken[];
  toReplace: HeldToken[];
  conversations: Conversation[];
  tasks: string[];
  rules: HeldRule[];
}

/**
 * One event removes a person, and ends their own credentials. This ends the rest, from what is left: so any server
 * finishes the job after a crash, and catches what a request that was under way adds later.
 */
@Injectable()
export class Removals extends Process implements OnApplicationBootstrap {
  constructor(
    private readonly bus: CommandBus,
    private readonly actors: Actors,
    private readonly belongings: Belongings,
    private readonly conversations: Conversations,
    private readonly commands: ConversationCommands,
    private readonly tasks: Tasks,
    private readonly rules: AllowRules,
    log: Logger,
  ) {
    super(log);
  }

  /** The port opens after this, so a token that a crash has left is never let in. */
  async onApplicationBootstrap(): Promise<void> {
    merge(
      this.actors.changes.pipe(map(({ id }) => id)),
      this.rules.changes.pipe(mergeMap(({ state }) => state.slice(-1).map(({ by }) => by))),
      this.belongings.changes.pipe(catchError(() => EMPTY)),
    ).subscribe((id) => void this.wake(id));
    await Promise.all(this.actors.ids().map((id) => this.wake(id)));
  }

  remainsOf(id: string): Remains {
    const now = new Date().toISOString();
    const remains: Remains = {
      tokens: [],
      toReplace: [],
      conversations: this.belongings
        .of(id, 'conversation')
        .flatMap((one) => this.conversations.find(one) ?? []),
      tasks: this.belongings.of(id, 'task').filter((task) => this.tasks.find(task)),
      rules: [...this.rules.all.values()].flat().filter(({ by }) => by === id),
    };
    for (const { id: made, holder } of this.belongings.stemmingFrom(id)) {
      const actor = this.actors.find(holder);
      const token = actor && liveTokens(actor, now).find((live) => live.id === made);
      if (!token || !actor.role) continue;
      // Ending these would take a machine or a pipeline down with the person.
      const isKept = token.use === 'api' && !isPerson({ role: actor.role });
      remains[isKept ? 'toReplace' : 'tokens'].push({ holder, token });
    }
    return remains;
  }

  override workOf(id: string): Work[] {
    if (this.actors.find(id)?.heir === undefined) return [];
    const { tokens, conversations, tasks, rules } = this.remainsOf(id);
    const metadata = systemMetadata('reactor');
    return [
      ...tokens.map(({ holder, token }) => ({
        key: token.id,
        run: () =>
          this.bus.execute(this.actors, holder, metadata, (actor) =>
            actor.tokens.some((held) => held.id === token.id) ? revokeToken(actor, token.id) : [],
          ),
      })),
      ...tasks.map((task) => ({ key: task, run: () => this.bus.change(this.tasks, task, metadata, cancel) })),
      ...rules.map((rule) => ({
        key: rule.id,
        run: () =>
          this.bus.execute(this.rules, ruleStreamOf(rule), metadata, (held) => revokeRule(held, rule.id)),
      })),
      ...(conversations.length > 0 ? [{ key: id, run: () => this.leave(id, conversations) }] : []),
    ];
  }

  /** Each step decides on what the last one left. The grant goes last, since it is what says that there is work. */
  private async leave(leaver: string, conversations: Conversation[]): Promise<void> {
    const metadata = systemMetadata('reactor');
    const stop = ({ id }: Conversation): Promise<unknown> =>
      this.commands.execute(id, metadata, (state, context) =>
        worksFor(state, leaver) ? forceStopUnasked(state, 'person-removed', context) : [],
      );
    await Promise.all(conversations.filter((one) => worksFor(one, leaver)).map(stop));
    for (const { id } of conversations) {
      await this.commands.execute(id, metadata, (state, context) =>
        state.creator === leaver ? handOver(state, this.heirOf(leaver), context) : [],
      );
      await this.commands.execute(id, metadata, (state, context) =>
        revokeGrant(state, state.grants.find(({ actor }) => actor === leaver)?.id ?? '', context),
      );
    }
  }

  /** The heir may have been removed since. */
  private heirOf(leaver: string): string {
    return this.actors.personOf(this.actors.require(leaver).heir ?? ADMIN.id)?.id ?? ADMIN.id;
  }
}

/** Whether its agent is theirs, or is running their prompt. */
export function worksFor(conversation: Conversation, actor: string): boolean {
  if (conversation.binding.state === 'stopped') return false;
  return conversation.creator === actor || runningPrompt(conversation)?.actor === actor;
}
