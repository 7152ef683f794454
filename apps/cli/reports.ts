import type { Command } from 'commander';
import type {
  SearchHit,
  SearchOptions,
  SearchPage,
  UsageQuery,
  UsageReport,
  UsageTotal,
} from '../../libs/client/index.js';
import { localTimeZone } from '../../libs/client/time-zone.js';
import { plainLine } from '../../libs/contracts/executions/text.js';
import { totalTokens } from '../../libs/contracts/token-count.js';
import { connect, findServer } from './connection.js';
import { resolveId } from './ids.js';
import { EXIT } from './terminal/exit-codes.js';
import { choice, jsonCommand, wholeNumber } from './terminal/flags.js';
import { jsonLine, neutralise, print, shortId, table, type OutputFlags } from './terminal/output.js';

/** Anything else is left as it is, since it may be an execution's whole id. */
const STARTS = { conversation: /^[\da-f][\da-f-]{0,24}$/, task: /^[0-7][\dA-Z]{0,24}$/ };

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

export function addReportCommands(program: Command): void {
  jsonCommand(program, 'search', 'find text in your conversations, execution logs and tasks, newest first')
    .argument('<text...>', 'what to find; put -- before text that begins with a dash')
    .addOption(choice('--source <source>', 'only hits from there', ['conversation', 'execution', 'task']))
    .option('--in <id>', 'only this conversation, execution or task')
    .option('--limit <hits>', 'how many to show (default: 20)', wholeNumber(1, 100))
    .option('--cursor <cursor>', 'go on from an earlier page')
    .action(search);
  jsonCommand(
    program,
    'usage',
    'total the tokens and cost of what you may see or, as an admin, of everything',
  )
    .addOption(choice('--by <grouping>', 'what a row stands for', Object.keys(GROUPINGS)).default('day'))
    .option('--from <date>', 'the first day, as YYYY-MM-DD (default: 30 days in all)')
    .option('--to <date>', 'the last day (default: today)')
    .option('--time-zone <name>', "where days begin and end (default: this machine's)")
    .action(usage);
}

async function search(words: string[], { json, ...options }: SearchOptions & OutputFlags): Promise<void> {
  const server = findServer();
  const client = await connect(server);
  const start = options.in ?? '';
  const kind = (['conversation', 'task'] as const).find((each) => STARTS[each].test(start));
  if (kind) options.in = await resolveId(client, start, kind);
  const page = await client.search(words.join(' '), options);
  if (json) console.log(jsonLine(page));
  else showHits(page, server.url);
  if (page.items.length === 0) process.exitCode = page.indexing ? EXIT.unavailable : EXIT.failed;
}

function showHits({ items, nextCursor, indexing }: SearchPage, url: string): void {
  if (items.length === 0) console.error('Nothing matches.');
  else console.log(items.map((hit) => describeHit(hit, url)).join('\n\n'));
  if (nextCursor) console.error(`\nThere are older hits: add --cursor ${nextCursor}`);
  if (indexing) console.error('The index is still catching up, so hits may be missing.');
}

function describeHit({ source, title, label, at, snippet, link }: SearchHit, url: string): string {
  const plain = (text: string): string => neutralise(plainLine(text));
  const hasColours = process.stdout.isTTY && process.stdout.hasColors();
  const pieces = snippet.map(({ text, isMatch }) =>
    isMatch && hasColours ? `\x1b[1;33m${plain(text)}\x1b[0m` : plain(text),
  );
  const heading = plain(`${title} (${source}, ${label}, ${at})`);
  return `${heading}\n  ${pieces.join('')}\n  ${plain(url.replace(/\/$/, '') + link)}`;
}

async function usage({ by, json, ...query }: UsageQuery & OutputFlags & { by: Grouping }): Promise<void> {
  const top = json || by === 'conversation' ? undefined : 0;
  const report = await (await connect()).getUsageReport({ timeZone: localTimeZone(), top, ...query });
  print({ json }, report, () => describeUsage(report, by));
}

function describeUsage(report: UsageReport, by: Grouping): string {
  const { from, to, timeZone, total } = report;
  const period = `from ${from} to ${to} (${timeZone})`;
  const rows: Row[] = GROUPINGS[by](report);
  if (rows.length === 0) return `Nothing was used ${period}.`;
  const most = rows.reduce((peak, row) => Math.max(peak, totalTokens(row)), 1);
  const bar = (row: Row): string => '█'.repeat(Math.ceil((BAR_CELLS * totalTokens(row)) / most));
  const lines = table(rows, {
    [by.toUpperCase()]: ({ name }) => name,
    INPUT: ({ inputTokens }) => figure(inputTokens),
    OUTPUT: ({ outputTokens }) => figure(outputTokens),
    CACHE: (row) => figure(row.cacheReadTokens + row.cacheWriteTokens),
    COST: (row) => (row.unpricedTokens === totalTokens(row) ? null : `$${row.costUsd.toFixed(2)}`),
    ...(by === 'conversation' ? { TITLE: ({ title }) => title } : { TOKENS: bar }),
  });
  const unpriced =
    total.unpricedTokens > 0 ? ` ${figure(total.unpricedTokens)} of the tokens have no price.` : '';
  return `${lines}\n\n${figure(totalTokens(total))} tokens and about $${total.costUsd.toFixed(2)} ${period}.${unpriced}`;
}

function figure(amount: number): string {
  return amount.toLocaleString('en');
}
