import type { Static, TSchema } from '@sinclair/typebox';

/** For each method, the schemas of its arguments and of its answer, which is null for none. */
// eslint-disable-next-line @typescript-eslint/no-redundant-type-constituents -- The `[]` has lists inferred as tuples.
export type CallTable = Record<string, { args: [] | TSchema[]; answer: TSchema | null }>;

type Values<Schemas extends TSchema[]> = { [Index in keyof Schemas]: Static<Schemas[Index]> };

/** The interface that a table describes. */
export type CallsOf<Table extends CallTable> = {
  [Name in keyof Table]: (
    ...args: Values<Table[Name]['args']>
  ) => Table[Name]['answer'] extends TSchema ? Promise<Static<Table[Name]['answer']>> : Promise<void>;
};
