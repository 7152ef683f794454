import { dollars, totalTokens, type UsageTotal } from '../../../libs/client/index.js';
import { roughly } from '../ui/quantities.js';

export interface Measure {
  label: string;
  of: (usage: UsageTotal) => number;
  format: (amount: number) => string;
  /** The lowest top of a scale whose half can still be written. */
  leastScale: number;
}

export const COST: Measure = {
  label: 'Cost',
  of: ({ costUsd }) => costUsd,
  format: dollars,
  leastScale: 0.02,
};
export const TOKENS: Measure = { label: 'Tokens', of: totalTokens, format: roughly, leastScale: 2 };

/** What has no price must not pass for free. */
export function priceOf(usage: UsageTotal): string {
  return usage.unpricedTokens > 0 && usage.costUsd === 0 ? 'No price' : dollars(usage.costUsd);
}
