import { Routes, type Handlers } from '../api/index.js';
import { MEMBERS_AND_SERVICES } from '../contracts/index.js';
import { totalTokens } from '../contracts/token-count.js';
import type { UsageTotal } from '../contracts/usage-report.js';
import { activeGrant, Conversations } from '../conversations/index.js';
import { SubjectModule } from '../event-sourcing/index.js';
import { Tasks } from '../tasks/index.js';
import { periodOf } from './calendar.js';
import { MEASURES, NO_USAGE, type Spending, type Spent } from './tallies.js';
import { OF_ALL, OF_TASKS, UsageTotals, type Spender } from './usage.projection.js';

@Routes()
class UsageRoutes {
  constructor(
    private readonly usage: UsageTotals,
    private readonly conversations: Conversations,
    private readonly tasks: Tasks,
  ) {}

  readonly handlers: Handlers = {
    'GET usage': ({ caller, query: { top = Infinity, ...query } }) => {
      const now = new Date().toISOString();
      const { days, ...period } = periodOf(query, now);
      const whole = { start: days[0]?.start ?? 0, end: days.at(-1)?.end ?? 0 };
      const { tallies } = this.usage;
      // An admin's sums also hold what they may not see.
      const countsAll = caller.role === 'admin';
      const viewers = countsAll
        ? [OF_ALL]
        : [caller.id, ...(MEMBERS_AND_SERVICES.includes(caller.role) ? [OF_TASKS] : [])];
      const spending = tallies.spending(viewers, whole);
      const listed = (source: Spent['source']): Spender[] => {
        const ids = viewers.flatMap((viewer) => tallies.greatest(viewer, source, whole, top));
        return greatest(this.usage.spenders(ids, whole), top);
      };
      return {
        ...period,
        total: spending.reduce(plus, NO_USAGE),
        days: days.map(({ day, ...quarters }) => ({
          day,
          ...plus(NO_USAGE, tallies.total(viewers, quarters)),
        })),
        people: totalsBy('actor', spending).map(([person, total]) => ({ person, ...total })),
        models: totalsBy('model', spending).map(([model, total]) => ({ model, ...total })),
        conversations: listed('conversation').flatMap(({ id, ...total }) => {
          const found = this.conversations.find(id);
          const title =
            found && activeGrant(found, caller.id, now)?.capabilities.includes('observe')
              ? found.title
              : undefined;
          const readable = title !== undefined;
          return readable || countsAll ? [{ conversation: id, title: title ?? '', readable, ...total }] : [];
        }),
        tasks: listed('task').map(({ id, ...total }) => ({
          task: id,
          title: this.tasks.find(id)?.spec.title ?? '',
          ...total,
        })),
      };
    },
  };
}

@SubjectModule(UsageRoutes)
export class UsageModule {}

function dearestFirst(one: UsageTotal, other: UsageTotal): number {
  return other.costUsd - one.costUsd || totalTokens(other) - totalTokens(one);
}

/** Those among the `top` by cost or by tokens, the dearest first. */
function greatest(spenders: Spender[], top: number): Spender[] {
  const byTokens = spenders.toSorted((one, other) => totalTokens(other) - totalTokens(one));
  const largest = new Set(byTokens.slice(0, top));
  return byTokens.sort(dearestFirst).filter((one, place) => place < top || largest.has(one));
}

function totalsBy(key: 'actor' | 'model', spending: Spending[]): [string, UsageTotal][] {
  const totals = new Map<string, UsageTotal>();
  for (const spent of spending) totals.set(spent[key], plus(totals.get(spent[key]) ?? NO_USAGE, spent));
  return [...totals].sort(([, one], [, other]) => dearestFirst(one, other));
}

function plus(total: UsageTotal, more: UsageTotal): UsageTotal {
  const sum = { ...total };
  for (const measure of MEASURES) sum[measure] += more[measure];
  return sum;
}
