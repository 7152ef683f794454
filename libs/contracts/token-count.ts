export type TokenCounts = Record<`${'input' | 'output' | 'cacheRead' | 'cacheWrite'}Tokens`, number>;

export function totalTokens({
  inputTokens,
  outputTokens,
  cacheReadTokens,
  cacheWriteTokens,
}: TokenCounts): number {
  return inputTokens + outputTokens + cacheReadTokens + cacheWriteTokens;
}
