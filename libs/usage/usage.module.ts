import { Routes, type Handlers } from '../api/index.js';
import { MEMBERS_AND_SERVICES } from '../contracts/index.js';
import { Conversations } from '../conversations/index.js';
import { SubjectModule } from '../event-sourcing/index.js';
import { Tasks } from '../tasks/index.js';
import { periodOf } from './calendar.js';
import { reportUsage } from './report.js';
import { UsageTotals } from './usage.projection.js';

@Routes()
class UsageRoutes {
  constructor(
    private readonly usage: UsageTotals,
    private readonly conversations: Conversations,
    private readonly tasks: Tasks,
  ) {}

  readonly handlers: Handlers = {
    'GET usage': ({ caller, query }) => {
      const period = periodOf(query, new Date().toISOString());
      const spending = period.days.flatMap((day) => this.usage.spendingOn(day));
      const { conversations, tasks } = this;
      return reportUsage(period, spending, {
        countsAll: caller.role === 'admin',
        titleOf: {
          conversation: (id) =>
            conversations.grantOf(caller.id, id)?.capabilities.includes('observe')
              ? conversations.find(id)?.title
              : undefined,
          task: (id) => (MEMBERS_AND_SERVICES.includes(caller.role) ? tasks.find(id)?.spec.title : undefined),
        },
      });
    },
  };
}

@SubjectModule(UsageRoutes)
export class UsageModule {}
