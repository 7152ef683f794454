/** Validation, digests and serialisation all recurse, and would overflow the stack on what `JSON.parse` accepts. */
export function isDeeperThan(depth: number, value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return depth === 0 || Object.values(value).some((child) => isDeeperThan(depth - 1, child));
}
