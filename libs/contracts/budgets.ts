import { Type, type Static } from '@sinclair/typebox';
import { MAX_BUDGET_USD } from './budget-words.js';
import { closed, Id, integer, nullable } from './chat/primitives.js';

export const Dollars = Type.Number({
  exclusiveMinimum: 0,
  maximum: MAX_BUDGET_USD,
  rule: `must be a number of dollars, above 0 and up to ${MAX_BUDGET_USD}`,
});

/** A limit, and what has been spent against it. */
export const Budget = closed({
  limitUsd: nullable(Dollars),
  costUsd: Type.Number({ minimum: 0 }),
  unpricedTokens: integer(0),
});
export type Budget = Static<typeof Budget>;

/** Null lifts a cap. A person who then has none of their own has that of each person. */
export const CapChanges = Type.Partial(
  closed({
    installation: nullable(Dollars),
    eachPerson: nullable(Dollars),
    people: Type.Array(closed({ person: Id, limitUsd: nullable(Dollars) }), { maxItems: 100 }),
  }),
  { title: 'CapChanges' },
);
export type CapChanges = Static<typeof CapChanges>;

/** For today, in UTC. Anyone but an admin gets only their own row, and null for the installation. */
export const DailyCaps = closed({
  installation: nullable(Budget),
  eachPerson: nullable(Dollars),
  people: Type.Array(closed({ person: Id, ...Budget.properties })),
});
export type DailyCaps = Static<typeof DailyCaps>;
