import type { Observation, Usage } from '../../../contracts/index.js';
import type { ModelTotals } from './frames.js';

const NOTHING: Usage = {
  inputTokens: 0,
  outputTokens: 0,
  cacheReadTokens: 0,
  cacheWriteTokens: 0,
  costUsd: 0,
};

/** Turns running totals into increments. A resumed session may begin with the totals of its earlier runs. */
export class UsageMeter {
  private readonly counted = new Map<string, Usage>();

  /** Totals come by two routes, so older ones can follow newer ones. They add nothing. */
  advance(totals: ModelTotals = {}): Observation[] {
    return Object.entries(totals).flatMap(([model, native]): Observation[] => {
      const before = this.counted.get(model) ?? NOTHING;
      const total: Usage = {
        inputTokens: native.inputTokens,
        outputTokens: native.outputTokens,
        cacheReadTokens: native.cacheReadInputTokens,
        cacheWriteTokens: native.cacheCreationInputTokens,
        costUsd: native.costUSD,
      };
      const usage = { ...NOTHING };
      for (const key of Object.keys(NOTHING) as (keyof Usage)[]) {
        total[key] = Math.max(total[key], before[key]);
        usage[key] = total[key] - before[key];
      }
      this.counted.set(model, total);
      return Object.values(usage).some((amount) => amount > 0)
        ? [{ type: 'usage-measured', model, usage }]
        : [];
    });
  }
}
