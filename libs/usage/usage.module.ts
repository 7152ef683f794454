import { Routes, type Handlers } from '../api/index.js';
import { MEMBERS_AND_SERVICES } from '../contracts/index.js';
import { totalTokens } from '../contracts/token-count.js';
import type { UsageReport, UsageTotal } from '../contracts/usage-report.js';
import { Conversations } from '../conversations/index.js';
import { SubjectModule } from '../event-sourcing/index.js';
import { Tasks } from '../tasks/index.js';
import { periodOf, type Period } from './calendar.js';
import { MEASURES, NO_USAGE, UsageTotals, type Spending } from './usage.projection.js';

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

interface Sight {
  /** The title of a conversation or task, or nothing if the reader may not see it. */
  titleOf: Record<Spending['source'], (id: string) => string | undefined>;
  /** Otherwise, what the reader may not see is in none of the sums either. */
  countsAll: boolean;
}

function reportUsage({ days, ...period }: Period, spending: Spending[], sight: Sight): UsageReport {
  const titles = new Map<string, string | undefined>();
  const titleOf = (source: Spending['source'], id: string): string | undefined => {
    const key = `${source} ${id}`;
    if (!titles.has(key)) titles.set(key, sight.titleOf[source](id));
    return titles.get(key);
  };
  const seen = spending.filter(({ source, id }) => sight.countsAll || titleOf(source, id) !== undefined);
  const byDay = new Map(totalsBy('day', seen));
  const bySource = (wanted: Spending['source']): [string, UsageTotal & { title: string }][] =>
    totalsBy(
      'id',
      seen.filter(({ source }) => source === wanted),
    ).map(([id, total]) => [id, { title: titleOf(wanted, id) ?? '', ...total }]);
  return {
    ...period,
    total: seen.reduce(plus, NO_USAGE),
    days: days.map(({ day }) => ({ day, ...(byDay.get(day) ?? NO_USAGE) })),
    people: totalsBy('person', seen).map(([person, total]) => ({ person, ...total })),
    models: totalsBy('model', seen).map(([model, total]) => ({ model, ...total })),
    conversations: bySource('conversation').map(([conversation, rest]) => ({
      conversation,
      readable: titleOf('conversation', conversation) !== undefined,
      ...rest,
    })),
    tasks: bySource('task').map(([task, rest]) => ({ task, ...rest })),
  };
}

/** The dearest first. */
function totalsBy(key: 'day' | 'person' | 'model' | 'id', spending: Spending[]): [string, UsageTotal][] {
  const totals = new Map<string, UsageTotal>();
  for (const spent of spending) totals.set(spent[key], plus(totals.get(spent[key]) ?? NO_USAGE, spent));
  return [...totals].sort(
    ([, one], [, other]) => other.costUsd - one.costUsd || totalTokens(other) - totalTokens(one),
  );
}

function plus(total: UsageTotal, more: UsageTotal): UsageTotal {
  const sum = { ...total };
  for (const measure of MEASURES) sum[measure] += more[measure];
  return sum;
}
