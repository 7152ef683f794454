import { totalTokens } from '../contracts/token-count.js';
import type { UsageReport, UsageTotal } from '../contracts/usage-report.js';
import type { Period } from './calendar.js';
import { MEASURES, NO_USAGE, type Spending } from './usage-read-model.js';

/** The title of a conversation or task, or nothing if the reader may not see it. */
export type Sight = Record<Spending['source'], (id: string) => string | undefined>;

/** What the reader may not see is in none of the sums either. */
export function reportUsage({ days, ...period }: Period, spending: Spending[], sight: Sight): UsageReport {
  const titles = new Map<string, string | undefined>();
  for (const { source, id } of spending) if (!titles.has(id)) titles.set(id, sight[source](id));
  const seen = spending.filter(({ id }) => titles.get(id) !== undefined);
  const byDay = new Map(totalsBy('day', seen));
  const bySource = (wanted: Spending['source']): [string, UsageTotal & { title: string }][] =>
    totalsBy(
      'id',
      seen.filter(({ source }) => source === wanted),
    ).map(([id, total]) => [id, { title: titles.get(id) as string, ...total }]);
  return {
    ...period,
    total: seen.reduce(plus, NO_USAGE),
    days: days.map(({ day }) => ({ day, ...(byDay.get(day) ?? NO_USAGE) })),
    people: totalsBy('person', seen).map(([person, total]) => ({ person, ...total })),
    models: totalsBy('model', seen).map(([model, total]) => ({ model, ...total })),
    conversations: bySource('conversation').map(([conversation, rest]) => ({ conversation, ...rest })),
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
