/** The type of the schema `Usage`, which imports this file by way of the budgets. */
export type Measured = Record<`${'input' | 'output' | 'cacheRead' | 'cacheWrite'}Tokens` | 'costUsd', number>;

export function totalTokens({
  inputTokens,
  outputTokens,
  cacheReadTokens,
  cacheWriteTokens,
}: Measured): number {
  return inputTokens + outputTokens + cacheReadTokens + cacheWriteTokens;
}
