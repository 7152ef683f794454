// Apart from the schemas, so that the command and the cockpit can use these without loading TypeBox.
import { totalTokens, type Measured } from './token-count.js';

/** For work that nobody watches, unless it or its seat names a budget. */
export const UNATTENDED_BUDGET_USD = 10;
export const MAX_BUDGET_USD = 1_000_000;
/** Where a model has no price, its tokens count against a budget at this rate. */
export const UNPRICED_TOKENS_PER_USD = 1_000_000;

export interface Spent {
  costUsd: number;
  unpricedTokens: number;
}

export function spentBy(usage: Measured): Spent {
  return { costUsd: usage.costUsd, unpricedTokens: usage.costUsd > 0 ? 0 : totalTokens(usage) };
}

/** What counts against a budget or a cap, in dollars. */
export function chargeOf({ costUsd, unpricedTokens }: Spent): number {
  return costUsd + unpricedTokens / UNPRICED_TOKENS_PER_USD;
}

export function dollars(amount: number): string {
  return amount > 0 && amount < 0.005 ? '<$0.01' : `$${amount.toFixed(2)}`;
}

/** As in "$1.20 of $5.00". Where nothing had a price, both are in tokens. */
export function spentInWords(spent: Spent, limitUsd: number | null): string {
  const inTokens = spent.costUsd === 0 && spent.unpricedTokens > 0;
  const amounts = [chargeOf(spent), ...(limitUsd === null ? [] : [limitUsd])];
  const tokens = (usd: number): string => Math.round(usd * UNPRICED_TOKENS_PER_USD).toLocaleString('en');
  return inTokens ? `${amounts.map(tokens).join(' of ')} tokens` : amounts.map(dollars).join(' of ');
}

export function sumOfSpent(parts: Spent[]): Spent {
  const sum = (measure: keyof Spent): number => parts.reduce((total, part) => total + part[measure], 0);
  return { costUsd: sum('costUsd'), unpricedTokens: sum('unpricedTokens') };
}
