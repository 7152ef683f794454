import { totalTokens } from '../contracts/token-count.js';
import type { UsageTotal } from '../contracts/usage-report.js';
import type { Sql } from '../event-sourcing/index.js';
import { spansHolding, spansOf, type Quarters } from './calendar.js';

export const NO_USAGE: UsageTotal = {
  inputTokens: 0,
  outputTokens: 0,
  cacheReadTokens: 0,
  cacheWriteTokens: 0,
  costUsd: 0,
  unpricedTokens: 0,
};
export const MEASURES = Object.keys(NO_USAGE) as (keyof UsageTotal)[];

export function eachMeasure(sql: (measure: string) => string): string {
  return MEASURES.map(sql).join(', ');
}

export const AMOUNTS = eachMeasure((name) => `${name} REAL NOT NULL`);
export const SUMS = eachMeasure((name) => `total(${name}) AS ${name}`);

/** Costs are kept to so many places, so that taking one out of a total leaves exactly what was there before. */
export const COST_PLACES = 10;
export const ADD_TO_ROW = `ON CONFLICT DO UPDATE SET ${eachMeasure((name) =>
  name === 'costUsd'
    ? `costUsd = round(costUsd + excluded.costUsd, ${COST_PLACES})`
    : `${name} = ${name} + excluded.${name}`,
)}`;

/** What one person spent on one model. */
export interface Spending extends UsageTotal {
  actor: string;
  model: string;
}

export interface Spent extends Spending {
  source: 'conversation' | 'task';
  id: string;
  quarter: number;
}

/**
 * Running totals of what each viewer may see, so that a report costs the same however many conversations it covers.
 * A span has a row for each person and model, and one with neither for their sum.
 */
export class Tallies {
  static readonly SQL = `
    CREATE TABLE usage_totals (
      span INTEGER, viewer TEXT, actor TEXT, model TEXT, ${AMOUNTS}, PRIMARY KEY (span, viewer, actor, model)
    ) WITHOUT ROWID;
    CREATE TABLE usage_viewers (
      id TEXT, viewer TEXT, source TEXT, first INTEGER, last INTEGER, cost REAL DEFAULT 0, tokens REAL DEFAULT 0,
      PRIMARY KEY (id, viewer)
    ) WITHOUT ROWID;
    CREATE INDEX usage_by_cost ON usage_viewers (viewer, source, cost, tokens, first, last) WHERE last NOT NULL;
    CREATE INDEX usage_by_tokens ON usage_viewers (viewer, source, tokens, first, last) WHERE last NOT NULL;`;

  constructor(
    private readonly sql: Sql,
    private readonly spentOn: (id: string) => Spent[],
  ) {}

  /** All that a conversation or a task has spent comes and goes with the right to see it. */
  setViewers(id: string, viewers: string[]): void {
    const earlier = new Set(this.sql.column<string>('SELECT viewer FROM usage_viewers WHERE id = ?', id));
    const spending = this.spentOn(id);
    for (const viewer of new Set(viewers)) {
      if (earlier.delete(viewer)) continue;
      this.sql.run('INSERT INTO usage_viewers (id, viewer) VALUES (?, ?)', id, viewer);
      for (const spent of spending) this.add(spent, viewer);
    }
    for (const viewer of earlier) {
      for (const spent of spending) this.add(spent, viewer, -1);
      this.sql.run('DELETE FROM usage_viewers WHERE id = ? AND viewer = ?', id, viewer);
    }
  }

  /** For one of its viewers or, with null, for each. */
  add(spent: Spent, viewer: string | null = null, sign = 1): void {
    const values = { ...spent, viewer, sign, spans: JSON.stringify(spansHolding(spent.quarter)) };
    const isViewer = `id = :id AND ${viewer === null ? 'TRUE' : 'viewer = :viewer'}`;
    for (const key of [':actor, :model', "'', ''"])
      this.sql.run(
        `INSERT INTO usage_totals SELECT value, viewer, ${key}, ${eachMeasure((name) => `:sign * :${name}`)}
        FROM (SELECT viewer FROM usage_viewers WHERE ${isViewer}), json_each(:spans) WHERE TRUE ${ADD_TO_ROW}`,
        values,
      );
    this.sql.run(
      `UPDATE usage_viewers SET source = :source, cost = cost + :costUsd, tokens = tokens + :tokens,
        first = min(ifnull(first, :quarter), :quarter), last = max(ifnull(last, :quarter), :quarter) WHERE ${isViewer}`,
      { ...values, tokens: totalTokens(spent) },
    );
  }

  total(viewers: string[], quarters: Quarters): UsageTotal {
    return this.sums(viewers, quarters, "actor = ''")[0] as Spending;
  }

  /** A row stays when all that it held was taken out. */
  spending(viewers: string[], quarters: Quarters): Spending[] {
    const sums = this.sums(viewers, quarters, "actor > '' GROUP BY actor, model");
    return sums.filter((spent) => MEASURES.some((measure) => spent[measure] > 0));
  }

  /**
   * Ids among which are those of the period's `top` by cost and by tokens. None has spent more in a period than in its
   * whole life, so the search ends at that many whose lives lie wholly inside.
   */
  greatest(viewer: string, source: Spent['source'], quarters: Quarters, top: number): string[] {
    const ids = new Set<string>();
    for (const order of ['cost DESC, tokens DESC', 'tokens DESC']) {
      const select = `SELECT id, first >= :start AND last < :end AS isInside FROM usage_viewers
        WHERE viewer = :viewer AND source = :source AND last >= :start AND first < :end ORDER BY ${order}`;
      let inside = 0;
      for (const row of this.sql.iterate<{ id: string; isInside: number }>(select, {
        viewer,
        source,
        ...quarters,
      })) {
        if (inside === top) break;
        ids.add(row.id);
        inside += row.isInside;
      }
    }
    return [...ids];
  }

  private sums([one, other = null]: (string | null)[], quarters: Quarters, which: string): Spending[] {
    const select = `SELECT actor, model, ${SUMS} FROM json_each(?) CROSS JOIN usage_totals ON span = value
      WHERE viewer IN (?, ?) AND ${which}`;
    return this.sql.all(select, JSON.stringify(spansOf(quarters)), one, other);
  }
}
