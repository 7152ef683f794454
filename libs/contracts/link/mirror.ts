import type { Static, TSchema, TUnsafe } from '@sinclair/typebox';

/** With optional fields made required, so that one which a schema lacks is noticed. */
type Filled<Value> = Value extends object ? { [Key in keyof Value]-?: Filled<Value[Key]> } : Value;
type Unmatched<Value, Other> = Exclude<Filled<Value>, Filled<Other>>;
type Agreement<Wanted, Given> = [Unmatched<Wanted, Given> | Unmatched<Given, Wanted>] extends [never]
  ? unknown
  : { onlyInTheType: Unmatched<Wanted, Given>; onlyInTheSchema: Unmatched<Given, Wanted> };

/** `mirror<T>()(schema)` compiles only while the schema describes exactly `T`. */
export function mirror<Wanted>(): <S extends TSchema>(
  schema: S & Agreement<Wanted, Static<S>>,
) => TUnsafe<Wanted> {
  return (schema) => schema as TSchema as TUnsafe<Wanted>;
}
