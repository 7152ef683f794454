import { spentBy } from '../contracts/index.js';
import { ResultUsage } from '../contracts/tasks/result.js';
import { UsageTotal } from '../contracts/usage-report.js';
import { conversationStreams, observingGrants } from '../conversations/index.js';
import { on, onErased, Projection, ReadModel, type KeptSpending } from '../event-sourcing/index.js';
import { attemptOf, taskStreams } from '../tasks/index.js';
import { quarterOf, startOf, type Quarters } from './calendar.js';
import {
  ADD_TO_ROW,
  AMOUNTS,
  COST_PLACES,
  eachMeasure,
  NO_USAGE,
  SUMS,
  Tallies,
  type Spent,
} from './tallies.js';

/** The viewers beside actors, whose ids have no colon: of all that was spent, and of what tasks spent. */
export const OF_ALL = 'usage:all';
export const OF_TASKS = 'usage:tasks';

export type Spender = Pick<Spent, 'id' | keyof UsageTotal>;

/** Tokens and cost, put down to whoever sent the latest prompt. A worker spends for the task's submitter. */
@Projection({
  name: 'usage',
  version: 3,
  tables: `
    CREATE TABLE usage (
      quarter INTEGER, source TEXT, id TEXT, actor TEXT, model TEXT, ${AMOUNTS}, PRIMARY KEY (id, quarter, actor, model)
    ) WITHOUT ROWID;
    CREATE TABLE usage_prompters (conversation TEXT PRIMARY KEY, actor TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE usage_workers (conversation TEXT PRIMARY KEY, actor TEXT NOT NULL, submitter TEXT NOT NULL) WITHOUT ROWID;
    ${Tallies.SQL}`,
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
    on(conversationStreams, ({ id, before, after: { grants } }) => {
      if (before?.grants !== grants)
        this.tallies.setViewers(id, [OF_ALL, ...observingGrants(grants).map(({ actor }) => actor)]);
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
        this.tallies.setViewers(id, [OF_ALL, OF_TASKS]);
        this.add({ ...unpriced(usage), ...event.spent, model, source: 'task', id }, task.submitter, at);
      }
    }),
    onErased(
      (id) => {
        this.tallies.setViewers(id, []);
        this.sql.run('DELETE FROM usage WHERE id = ?', id);
        this.tallies.setViewers(id, [OF_ALL]);
      },
      ({ actor, at, ...spent }) => this.add(spent, actor, at),
    ),
  ];

  readonly tallies = new Tallies(this.sql, (id) => this.rowsOf(id));

  /** For the certificate of their erasure. */
  spentOn(ids: string[]): KeptSpending[] {
    return ids
      .flatMap((id) => this.rowsOf(id))
      .map(({ quarter, ...spent }) => ({ at: startOf(quarter), ...spent }));
  }

  /** Those of these conversations and tasks that spent in the period. */
  spenders(ids: string[], { start, end }: Quarters): Spender[] {
    const select = `SELECT id, ${SUMS} FROM usage
      WHERE id IN (SELECT value FROM json_each(?)) AND quarter >= ? AND quarter < ? GROUP BY id`;
    return this.sql.all(select, JSON.stringify(ids), start, end);
  }

  private rowsOf(id: string): Spent[] {
    return this.sql.all('SELECT * FROM usage WHERE id = ?', id);
  }

  private add(usage: Omit<Spent, 'actor' | 'quarter'>, prompter: string, at: string): void {
    const submitter = 'SELECT submitter FROM usage_workers WHERE conversation = ? AND actor = ?';
    const [actor = prompter] = this.sql.column<string>(submitter, usage.id, prompter);
    const spent = {
      ...usage,
      actor,
      quarter: quarterOf(at),
      costUsd: Number(usage.costUsd.toFixed(COST_PLACES)),
    };
    this.sql.run(
      `INSERT INTO usage VALUES (@quarter, @source, @id, @actor, @model, ${eachMeasure((name) => `@${name}`)}) ${ADD_TO_ROW}`,
      spent,
    );
    this.tallies.add(spent);
  }
}

/** A result names no price. The event has one beside it, if the model was listed then. */
function unpriced({ input_tokens: inputTokens, output_tokens: outputTokens }: ResultUsage): UsageTotal {
  return { ...NO_USAGE, inputTokens, outputTokens, unpricedTokens: inputTokens + outputTokens };
}
