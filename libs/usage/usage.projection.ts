import { spentBy } from '../contracts/index.js';
import { ResultUsage } from '../contracts/tasks/result.js';
import { UsageTotal } from '../contracts/usage-report.js';
import { conversationStreams } from '../conversations/index.js';
import { on, onErased, Projection, ReadModel, type KeptSpending } from '../event-sourcing/index.js';
import { attemptOf, taskStreams } from '../tasks/index.js';
import { quarterOf, startOf, type Day } from './calendar.js';

export const NO_USAGE: UsageTotal = {
  inputTokens: 0,
  outputTokens: 0,
  cacheReadTokens: 0,
  cacheWriteTokens: 0,
  costUsd: 0,
  unpricedTokens: 0,
};
export const MEASURES = Object.keys(NO_USAGE) as (keyof UsageTotal)[];

function eachMeasure(sql: (measure: string) => string): string {
  return MEASURES.map(sql).join(', ');
}

interface Spent extends UsageTotal {
  source: 'conversation' | 'task';
  id: string;
  model: string;
}

/** What one person spent on one model, on one day. */
export interface Spending extends UsageTotal {
  day: string;
  person: string;
  model: string;
}

export type Spender = Omit<Spent, 'model'>;

const SUMS = eachMeasure((name) => `sum(${name}) AS ${name}`);

/** Tokens and cost, put down to whoever sent the latest prompt. A worker spends for the task's submitter. */
@Projection({
  name: 'usage',
  version: 2,
  tables: `
    CREATE TABLE usage (
      quarter INTEGER, source TEXT, id TEXT, actor TEXT, model TEXT, ${eachMeasure((name) => `${name} REAL NOT NULL`)},
      PRIMARY KEY (quarter, source, id, actor, model)
    ) WITHOUT ROWID;
    CREATE TABLE usage_prompters (conversation TEXT PRIMARY KEY, actor TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE usage_workers (conversation TEXT PRIMARY KEY, actor TEXT NOT NULL, submitter TEXT NOT NULL) WITHOUT ROWID;`,
})
export class UsageTotals extends ReadModel {
  readonly reads = [
    on(conversationStreams, ({ id, after: { creator, queue }, events, at }) => {
      for (const event of events) {
        if (event.type === 'prompt-dispatched')
          this.sql.run(
            'REPLACE INTO usage_prompters VALUES (?, ?)',
            id,
            queue.find((item) => item.id === event.item)?.actor ?? creator,
          );
        if (event.type !== 'usage-measured') continue;
        const [actor = creator] = this.sql.column<string>(
          'SELECT actor FROM usage_prompters WHERE conversation = ?',
          id,
        );
        this.add(
          { ...event.usage, ...spentBy(event.usage), model: event.model, source: 'conversation', id },
          actor,
          at,
        );
      }
    }),
    on(taskStreams, ({ id, state: task, events, at }) => {
      for (const event of events) {
        if (event.type === 'conversation-authorised')
          this.sql.run(
            'REPLACE INTO usage_workers VALUES (?, ?, ?)',
            event.conversation,
            attemptOf(task, event.attempt).actor,
            task.submitter,
          );
        if (event.type !== 'result-accepted' || !event.result.usage) continue;
        const { usage, model: named } = event.result;
        const model = named?.observed || (named?.requested ?? 'unknown');
        this.add({ ...unpriced(usage), ...event.spent, model, source: 'task', id }, task.submitter, at);
      }
    }),
    onErased(
      (id) => this.sql.run('DELETE FROM usage WHERE id = ?', id),
      ({ actor, at, ...spent }) => this.add(spent, actor, at),
    ),
  ];

  /** For the certificate of their erasure. */
  spentOn(ids: string[]): KeptSpending[] {
    const rows = this.sql.all<Spent & { quarter: number; actor: string }>(
      `SELECT quarter, source, id, coalesce(submitter, usage.actor) AS actor, model, ${eachMeasure(String)}
      FROM usage LEFT JOIN usage_workers ON conversation = id AND usage_workers.actor = usage.actor
      WHERE id IN (SELECT value FROM json_each(?))`,
      JSON.stringify(ids),
    );
    return rows.map(({ quarter, ...spent }) => ({ at: startOf(quarter), ...spent }));
  }

  /** With `only`, that of those conversations and tasks. */
  spendingOn(days: Day[], only?: string[]): Spending[] {
    return this.sql.all(
      `WITH days AS MATERIALIZED (SELECT value ->> 'day' AS day, value ->> 'start' AS first, value ->> 'end' AS next FROM json_each(:days))
      SELECT day, coalesce(submitter, usage.actor) AS person, model, ${SUMS}
      FROM days CROSS JOIN usage ON quarter >= first AND quarter < next
      LEFT JOIN usage_workers ON conversation = id AND usage_workers.actor = usage.actor
      WHERE :only IS NULL OR id IN (SELECT value FROM json_each(:only)) GROUP BY day, person, model`,
      { days: JSON.stringify(days), only: only ? JSON.stringify(only) : null },
    );
  }

  /** Each conversation and task that spent in these days. */
  spendersIn(days: Day[]): Spender[] {
    const select = `SELECT source, id, ${SUMS} FROM usage WHERE quarter >= ? AND quarter < ? GROUP BY source, id`;
    return this.sql.all(select, days[0]?.start, days.at(-1)?.end);
  }

  private add(spent: Spent, actor: string, at: string): void {
    this.sql.run(
      `INSERT INTO usage VALUES (@quarter, @source, @id, @actor, @model, ${eachMeasure((name) => `@${name}`)})
      ON CONFLICT DO UPDATE SET ${eachMeasure((name) => `${name} = ${name} + @${name}`)}`,
      { actor, quarter: quarterOf(at), ...spent },
    );
  }
}

/** A result names no price. The event has one beside it, if the model was listed then. */
function unpriced({ input_tokens: inputTokens, output_tokens: outputTokens }: ResultUsage): UsageTotal {
  return { ...NO_USAGE, inputTokens, outputTokens, unpricedTokens: inputTokens + outputTokens };
}
