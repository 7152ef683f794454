import type { Statement } from 'better-sqlite3';
import type { ResultUsage } from '../contracts/tasks/index.js';
import type { UsageTotal } from '../contracts/usage-report.js';
import type { ConversationStep } from '../conversations/index.js';
import type { ReadModelDatabase, ReadModelSchema } from '../event-sourcing/index.js';
import { attemptOf, type TaskStep } from '../tasks/index.js';
import { quarterOf, type Day } from './calendar.js';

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

export const usageSchema: ReadModelSchema = {
  name: 'usage',
  version: 1,
  sql: `
    CREATE TABLE usage (
      quarter INTEGER, source TEXT, id TEXT, actor TEXT, model TEXT, ${eachMeasure((name) => `${name} REAL NOT NULL`)},
      PRIMARY KEY (quarter, source, id, actor, model)
    ) WITHOUT ROWID;
    CREATE TABLE usage_prompters (conversation TEXT PRIMARY KEY, actor TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE usage_workers (conversation TEXT PRIMARY KEY, actor TEXT NOT NULL, submitter TEXT NOT NULL) WITHOUT ROWID;`,
};

interface Spent extends UsageTotal {
  source: 'conversation' | 'task';
  id: string;
  model: string;
}

/** What one person spent on one model, in one conversation or task, on one day. */
export interface Spending extends Spent {
  day: string;
  person: string;
}

/** Tokens and cost, put down to whoever sent the latest prompt. A worker spends for the task's submitter. */
export class UsageReadModel {
  private readonly add: Statement<[Spent & { quarter: number; actor: string }]>;
  private readonly notePrompter: Statement<[string, string]>;
  private readonly noteWorker: Statement<[string, string, string]>;
  private readonly selectPrompter: Statement<[string], string>;
  private readonly selectDay: Statement<[Day], Spending>;

  constructor(database: ReadModelDatabase) {
    this.add = database.prepare(`
      INSERT INTO usage VALUES (@quarter, @source, @id, @actor, @model, ${eachMeasure((name) => `@${name}`)})
      ON CONFLICT DO UPDATE SET ${eachMeasure((name) => `${name} = ${name} + @${name}`)}`);
    this.notePrompter = database.prepare('REPLACE INTO usage_prompters VALUES (?, ?)');
    this.noteWorker = database.prepare('REPLACE INTO usage_workers VALUES (?, ?, ?)');
    this.selectPrompter = database
      .prepare<[string], string>('SELECT actor FROM usage_prompters WHERE conversation = ?')
      .pluck();
    // Workers are looked up here, since a rebuild may write a conversation's rows before those of its task.
    this.selectDay = database.prepare(`
      SELECT @day AS day, source, id, coalesce(submitter, usage.actor) AS person, model,
        ${eachMeasure((name) => `sum(${name}) AS ${name}`)}
      FROM usage LEFT JOIN usage_workers ON conversation = id AND usage_workers.actor = usage.actor
      WHERE quarter >= @start AND quarter < @end GROUP BY source, id, person, model`);
  }

  recordConversation({ after: { id, creator, queue }, events, at }: ConversationStep): void {
    for (const event of events) {
      if (event.type === 'prompt-dispatched')
        this.notePrompter.run(id, queue.find((item) => item.id === event.item)?.actor ?? creator);
      if (event.type === 'usage-measured') {
        const spent = { ...NO_USAGE, ...event.usage, model: event.model };
        const actor = this.selectPrompter.get(id) ?? creator;
        this.add.run({ ...spent, source: 'conversation', id, actor, quarter: quarterOf(at) });
      }
    }
  }

  recordTask({ task, events, at }: TaskStep): void {
    const { id, submitter } = task;
    for (const event of events) {
      if (event.type === 'conversation-authorised')
        this.noteWorker.run(event.conversation, attemptOf(task, event.attempt).actor, submitter);
      if (event.type === 'result-accepted' && event.result.usage) {
        const { usage, model } = event.result;
        const spent = { ...unpriced(usage), model: model?.observed || (model?.requested ?? 'unknown') };
        this.add.run({ ...spent, source: 'task', id, actor: submitter, quarter: quarterOf(at) });
      }
    }
  }

  spendingOn(day: Day): Spending[] {
    return this.selectDay.all(day);
  }
}

/** A result names no price, and a table of prices here would go out of date. */
function unpriced({ input_tokens: inputTokens, output_tokens: outputTokens }: ResultUsage): UsageTotal {
  return { ...NO_USAGE, inputTokens, outputTokens, unpricedTokens: inputTokens + outputTokens };
}
