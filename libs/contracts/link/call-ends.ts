// Apart from call-table.ts, which the client's published types reach, and which must not bring ajv with it.
import { DecklogError } from '../errors.js';
import { requireValid } from '../validation.js';
import type { CallsOf, CallTable } from './call-table.js';

export type Send = (method: string, args: unknown[]) => Promise<unknown>;

/** The interface, at the near end of a wire. Each answer is validated. */
export function callerOf<Table extends CallTable>(table: Table, send: Send): CallsOf<Table> {
  const methods = Object.entries(table).map(([method, { answer }]) => [
    method,
    async (...args: unknown[]) => {
      const value = await send(method, args);
      return answer ? requireValid(answer, value, `The answer to ${method}`) : undefined;
    },
  ]);
  return Object.fromEntries(methods) as CallsOf<Table>;
}

/** The far end. The method is called before this returns, so calls start in the order that they came. */
export async function answerCall<Table extends CallTable>(
  table: Table,
  callee: Record<keyof Table, unknown>,
  method: string,
  args: unknown[],
): Promise<unknown> {
  const row = Object.hasOwn(table, method) ? table[method] : undefined;
  const remedy = 'Upgrade Decklog at both ends.';
  if (!row) throw new DecklogError('not_found', `There is no call ${method.slice(0, 100)}.`, remedy);
  const valid = row.args.map((schema, index) => requireValid(schema, args[index], `${method}.${index}`));
  return (await (callee as Record<string, (...args: unknown[]) => unknown>)[method]?.(...valid)) ?? null;
}
