import { Routes, type Caller, type Handlers } from '../api/index.js';
import { MEMBERS_AND_SERVICES } from '../contracts/index.js';
import { totalTokens } from '../contracts/token-count.js';
import type { UsageTotal } from '../contracts/usage-report.js';
import { Conversations } from '../conversations/index.js';
import { SubjectModule } from '../event-sourcing/index.js';
import { Executions } from '../executions/index.js';
import { Tasks } from '../tasks/index.js';
import { periodOf } from './calendar.js';
import { MEASURES, NO_USAGE, UsageTotals, type Spender, type Spending } from './usage.projection.js';

@Routes()
class UsageRoutes {
  constructor(
    private readonly usage: UsageTotals,
    private readonly conversations: Conversations,
    private readonly tasks: Tasks,
    private readonly executions: Executions,
  ) {}

  readonly handlers: Handlers = {
    'GET usage': ({ caller, query: { top = Infinity, ...query } }) => {
      const { days, ...period } = periodOf(query, new Date().toISOString());
      // An admin's sums also hold what they may not see.
      const countsAll = caller.role === 'admin';
      const spenders = countsAll && top === 0 ? [] : this.usage.spendersIn(days);
      const maySee = spenders.length > 0 ? this.sightOf(caller) : () => false;
      const counted = countsAll ? spenders : spenders.filter(maySee);
      const spending = this.usage.spendingOn(days, countsAll ? undefined : counted.map(({ id }) => id));
      const byDay = new Map(totalsBy('day', spending));
      const listed = (wanted: Spender['source']): Spender[] =>
        greatest(
          counted.filter(({ source }) => source === wanted),
          top,
        );
      return {
        ...period,
        total: spending.reduce(plus, NO_USAGE),
        days: days.map(({ day }) => ({ day, ...(byDay.get(day) ?? NO_USAGE) })),
        people: totalsBy('person', spending).map(([person, total]) => ({ person, ...total })),
        models: totalsBy('model', spending).map(([model, total]) => ({ model, ...total })),
        conversations: listed('conversation').map((one) => {
          const title = maySee(one) ? this.conversations.find(one.id)?.title : undefined;
          return {
            conversation: one.id,
            title: title ?? '',
            readable: title !== undefined,
            ...plus(NO_USAGE, one),
          };
        }),
        tasks: listed('task').map((one) => ({
          task: one.id,
          title: this.tasks.find(one.id)?.spec.title ?? '',
          ...plus(NO_USAGE, one),
        })),
      };
    },
  };

  private sightOf({ id: actor, role }: Caller): (spender: Spender) => boolean {
    const observed = new Set(this.executions.observedBy(actor));
    return ({ source, id }) =>
      source === 'task'
        ? MEMBERS_AND_SERVICES.includes(role) && this.tasks.find(id) !== undefined
        : observed.has(id);
  }
}

@SubjectModule(UsageRoutes)
export class UsageModule {}

function dearestFirst(one: UsageTotal, other: UsageTotal): number {
  return other.costUsd - one.costUsd || totalTokens(other) - totalTokens(one);
}

/** Those among the `top` by cost or by tokens, the dearest first. */
function greatest(spenders: Spender[], top: number): Spender[] {
  if (top === 0) return [];
  const byTokens = spenders.toSorted((one, other) => totalTokens(other) - totalTokens(one));
  const largest = new Set(byTokens.slice(0, top));
  return byTokens.sort(dearestFirst).filter((one, place) => place < top || largest.has(one));
}

function totalsBy(key: 'day' | 'person' | 'model', spending: Spending[]): [string, UsageTotal][] {
  const totals = new Map<string, UsageTotal>();
  for (const spent of spending) totals.set(spent[key], plus(totals.get(spent[key]) ?? NO_USAGE, spent));
  return [...totals].sort(([, one], [, other]) => dearestFirst(one, other));
}

function plus(total: UsageTotal, more: UsageTotal): UsageTotal {
  const sum = { ...total };
  for (const measure of MEASURES) sum[measure] += more[measure];
  return sum;
}
