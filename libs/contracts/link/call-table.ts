import type { TSchema } from '@sinclair/typebox';
import { DecklogError } from '../errors.js';
import { requireValid } from '../validation.js';

type SchemaOf<Value> = TSchema & { static: Value };
type SchemasOf<Values> = { [Index in keyof Values]-?: SchemaOf<Values[Index]> };

/** For each method of an interface, the schemas of its arguments and of its answer, which is null for none. */
export type CallTable<Calls> = {
  [Name in keyof Calls]: Calls[Name] extends (...args: infer Args) => infer Answer
    ? { args: SchemasOf<Args>; answer: undefined extends Awaited<Answer> ? null : SchemaOf<Awaited<Answer>> }
    : never;
};

type Rows = Record<string, { args: TSchema[]; answer: TSchema | null }>;
export type Send = (method: string, args: unknown[]) => Promise<unknown>;

/** The interface, at the near end of a wire. Each answer is validated. */
export function callerOf<Calls>(table: CallTable<Calls>, send: Send): Calls {
  const methods = Object.entries(table as Rows).map(([method, { answer }]) => [
    method,
    async (...args: unknown[]) => {
      const value = await send(method, args);
      return answer ? requireValid(answer, value, `The answer to ${method}`) : undefined;
    },
  ]);
  return Object.fromEntries(methods) as Calls;
}

/** The far end. The method is called before this returns, so calls start in the order that they came. */
export async function answerCall<Calls>(
  table: CallTable<Calls>,
  callee: Calls,
  method: string,
  args: unknown[],
): Promise<unknown> {
  const row = Object.hasOwn(table, method) ? (table as Rows)[method] : undefined;
  if (!row)
    throw new DecklogError(
      'not_found',
      `There is no call ${method.slice(0, 100)}.`,
      'Upgrade Decklog at both ends.',
    );
  const valid = row.args.map((schema, index) => requireValid(schema, args[index], `${method}.${index}`));
  const answer = await (callee as Record<string, (...args: unknown[]) => unknown>)[method]?.(...valid);
  return answer ?? null;
}
