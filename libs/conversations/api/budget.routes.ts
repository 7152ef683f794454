import { Actors } from '../../access/index.js';
import { Routes, type Caller, type Handlers } from '../../api/index.js';
import { DailyCaps } from '../../contracts/index.js';
import { CommandBus } from '../../event-sourcing/index.js';
import { ConversationCommands } from '../conversation-commands.js';
import { budgetOf, setBudget } from '../domain/runs/budget.js';
import { capOf, CAPS_STREAM, capsInWords, type CapEvent } from '../domain/state/daily-caps.js';
import { Conversations } from '../projections/conversations.js';
import { CapSettings, DailySpending } from '../projections/spending.js';

@Routes()
export class BudgetRoutes {
  constructor(
    private readonly bus: CommandBus,
    private readonly commands: ConversationCommands,
    private readonly conversations: Conversations,
    private readonly caps: CapSettings,
    private readonly spending: DailySpending,
    private readonly actors: Actors,
  ) {}

  readonly handlers: Handlers = {
    'GET conversations/:id/budget': ({ caller, id }) => budgetOf(this.conversations.observedBy(caller, id)),
    'PUT conversations/:id/budget': async (call) => {
      const { state } = await this.commands.asOwner(call, (conversation, context) =>
        setBudget(conversation, call.caller.id, call.body.limitUsd, context),
      );
      return budgetOf(state);
    },
    'GET caps': ({ caller }) => this.capsFor(caller),
    'PATCH caps': async ({ caller, body }) => {
      for (const { person } of body.people ?? []) this.actors.require(person);
      await this.bus.execute(this.caps, CAPS_STREAM, caller.metadata, (): CapEvent[] =>
        capsInWords(body) ? [{ type: 'caps-changed', ...body }] : [],
      );
      return this.capsFor(caller);
    },
  };

  private capsFor({ id, role }: Caller): DailyCaps {
    const { present: caps } = this.caps;
    const isAdmin = role === 'admin';
    const people = isAdmin
      ? [...caps.people.map(({ person }) => person), ...this.spending.spendersToday()]
      : [id];
    return {
      installation: isAdmin ? { limitUsd: caps.installation, ...this.spending.today(null) } : null,
      eachPerson: caps.eachPerson,
      people: [...new Set(people)]
        .sort()
        .map((person) => ({ person, limitUsd: capOf(caps, person), ...this.spending.today(person) })),
    };
  }
}
