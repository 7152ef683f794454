/** Validation, digests and serialisation all recurse, and would overflow the stack on what `JSON.parse` accepts. */
export function isDeeperThan(depth: number, value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return depth === 0 || Object.values(value).some((child) => isDeeperThan(depth - 1, child));
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Never what a prototype has, so the key may be anyone's choice. */
export function ownField(holder: unknown, key: string): unknown {
  const holds = typeof holder === 'object' && holder !== null && Object.hasOwn(holder, key);
  return holds ? (holder as Record<string, unknown>)[key] : undefined;
}

/** Gives nothing for text that is not JSON. */
export function parsedJson(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

export function parsedObject(json: string): Record<string, unknown> | undefined {
  const value = parsedJson(json);
  return value instanceof Object ? (value as Record<string, unknown>) : undefined;
}
