import { Command, Option } from 'commander';
import type { UsageQuery, UsageReport, UsageTotal } from '../../../libs/client/index.js';
import { totalTokens } from '../../../libs/contracts/token-count.js';
import { connect, shortId } from '../conversation/open-conversation.js';
import { JSON_FLAG, print, table, type OutputFlags } from '../output.js';

const BAR_CELLS = 16;

interface Row extends UsageTotal {
  name: string;
  title?: string;
}

const GROUPINGS = {
  day: ({ days }) => days.filter(totalTokens).map((row) => ({ ...row, name: row.day })),
  person: ({ people }) => people.map((row) => ({ ...row, name: row.person })),
  model: ({ models }) => models.map((row) => ({ ...row, name: row.model })),
  conversation: ({ conversations, tasks }) => [
    ...conversations.map((row) => ({
      ...row,
      name: shortId(row.conversation),
      title: row.readable ? row.title : '(not shared with you)',
    })),
    ...tasks.map((row) => ({ ...row, name: `task ${row.task}` })),
  ],
} satisfies Record<string, (report: UsageReport) => Row[]>;
type Grouping = keyof typeof GROUPINGS;

export function usageCommand(): Command {
  return new Command('usage')
    .description('total the tokens and cost of what you may see or, as an admin, of everything')
    .addOption(
      new Option('--by <grouping>', 'what a row stands for').choices(Object.keys(GROUPINGS)).default('day'),
    )
    .option('--from <date>', 'the first day, as YYYY-MM-DD (default: 30 days in all)')
    .option('--to <date>', 'the last day (default: today)')
    .option('--time-zone <name>', "where days begin and end (default: this machine's)")
    .option(...JSON_FLAG)
    .action(report);
}

async function report({ by, json, ...query }: UsageQuery & OutputFlags & { by: Grouping }): Promise<void> {
  const { localTimeZone } = await import('../../../libs/client/index.js');
  const usage = await (await connect()).getUsageReport({ timeZone: localTimeZone(), ...query });
  print({ json }, usage, () => describe(usage, by));
}

function describe(usage: UsageReport, by: Grouping): string {
  const { from, to, timeZone, total } = usage;
  const period = `from ${from} to ${to} (${timeZone})`;
  const rows: Row[] = GROUPINGS[by](usage);
  if (rows.length === 0) return `Nothing was used ${period}.`;
  const most = rows.reduce((peak, row) => Math.max(peak, totalTokens(row)), 1);
  const bar = (row: Row): string => '█'.repeat(Math.ceil((BAR_CELLS * totalTokens(row)) / most));
  const lines = table(rows, {
    [by.toUpperCase()]: ({ name }) => name,
    INPUT: ({ inputTokens }) => figure(inputTokens),
    OUTPUT: ({ outputTokens }) => figure(outputTokens),
    CACHE: (row) => figure(row.cacheReadTokens + row.cacheWriteTokens),
    COST: cost,
    ...(by === 'conversation' ? { TITLE: ({ title }) => title } : { TOKENS: bar }),
  });
  const unpriced =
    total.unpricedTokens > 0 ? ` ${figure(total.unpricedTokens)} of the tokens have no price.` : '';
  return `${lines}\n\n${figure(totalTokens(total))} tokens and about $${total.costUsd.toFixed(2)} ${period}.${unpriced}`;
}

function figure(amount: number): string {
  return amount.toLocaleString('en');
}

function cost(row: UsageTotal): string | null {
  return row.unpricedTokens === totalTokens(row) ? null : `$${row.costUsd.toFixed(2)}`;
}
