import { ChartColumn } from 'lucide-react';
import { useCallback, type ReactNode } from 'react';
import { localTimeZone, type UsageQuery, type UsageReport } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { useLive } from '../api/use-answer.js';
import { titleOf } from '../conversation-list/conversations.js';
import { Screen } from '../screen/screen.js';
import { useChoice } from '../ui/address.js';
import { Filter } from '../ui/fields.js';
import { count, roughly } from '../ui/quantities.js';
import { Empty, Loaded } from '../ui/states.js';
import { DailyCaps } from '../budgets/budgets.js';
import { DayChart } from './day-chart.js';
import { COST, priceOf, TOKENS, type Measure } from './measures.js';
import { MOST_ROWS, Ranking } from './ranking.js';
import './usage.css';

const REFRESH_MS = 10_000;
const MEASURES = { cost: COST, tokens: TOKENS };
const PERIODS = { '7': { label: '7 days' }, '30': { label: '30 days' }, '90': { label: '90 days' } };

export default function UsageScreen(): ReactNode {
  const period = useChoice('days', PERIODS) ?? '30';
  const answer = useLive(
    useCallback(() => client.getUsageReport({ ...lastDays(Number(period)), top: MOST_ROWS }), [period]),
    REFRESH_MS,
  );
  const total = answer.value?.total;
  const measure =
    useChoice('measure', MEASURES) ?? (total?.costUsd === 0 && TOKENS.of(total) > 0 ? 'tokens' : 'cost');
  return (
    <Screen
      title="Usage"
      actions={
        <>
          <Filter label="Measure" name="measure" value={measure} options={MEASURES} />
          <Filter label="Period" name="days" value={period} options={PERIODS} />
        </>
      }
    >
      <Loaded from={answer}>{(report) => <Report report={report} measure={MEASURES[measure]} />}</Loaded>
      <DailyCaps />
    </Screen>
  );
}

function Report({ report, measure }: { report: UsageReport; measure: Measure }): ReactNode {
  const { total, days, people, models, conversations, tasks } = report;
  if (TOKENS.of(total) === 0) {
    return (
      <Empty icon={ChartColumn} title={`Nothing was used in the last ${days.length} days`}>
        <p>The tokens and cost of the conversations and tasks that you may see will add up here.</p>
      </Empty>
    );
  }
  const totals = {
    Cost: priceOf(total),
    'Input tokens': roughly(total.inputTokens),
    'Output tokens': roughly(total.outputTokens),
    'Cache tokens': roughly(total.cacheReadTokens + total.cacheWriteTokens),
  };
  const rankings = {
    People: people.map((row) => ({ ...row, name: row.person })),
    Models: models.map((row) => ({ ...row, name: row.model })),
    Conversations: conversations.map((row) => ({
      ...row,
      name: row.readable ? titleOf(row) : `Not shared with you (${row.conversation.slice(0, 8)})`,
      href: row.readable ? `/conversations/${row.conversation}` : undefined,
    })),
    'API tasks': tasks.map((row) => ({ ...row, name: row.title, href: `/tasks/${row.task}` })),
  };
  return (
    <>
      <section aria-label="Totals">
        <dl className="usage-totals figure">
          {Object.entries(totals).map(([name, amount]) => (
            <div key={name} className="card">
              <dt className="muted">{name}</dt>
              <dd>{amount}</dd>
            </div>
          ))}
        </dl>
        <DayChart days={days} measure={measure} />
        <p className="muted">
          Admins see all spend, and others that of what they may see. Costs are the agents’ own estimates
          {total.unpricedTokens > 0 &&
            `, and leave out ${count(total.unpricedTokens, 'token')} with no price`}
          .
        </p>
      </section>
      {Object.entries(rankings).map(([title, spenders]) => (
        <Ranking key={title} title={title} spenders={spenders} measure={measure} />
      ))}
    </>
  );
}

function lastDays(length: number): UsageQuery {
  const now = new Date();
  const first = new Date(Date.UTC(now.getFullYear(), now.getMonth(), now.getDate() - length + 1));
  return {
    from: first.toISOString().slice(0, 10),
    timeZone: localTimeZone(),
  };
}
