import { Type, type Static } from '@sinclair/typebox';
import { closed, Id } from './chat/primitives.js';
import { Usage } from './resources.js';

const Day = Type.String({ description: 'YYYY-MM-DD' });

const amounts = {
  ...Usage.properties,
  unpricedTokens: Type.Integer({
    minimum: 0,
    description: 'How many of the tokens came with no price, and so are not in costUsd.',
  }),
};

export const UsageTotal = closed(amounts);
export type UsageTotal = Static<typeof UsageTotal>;

export const UsageReport = closed({
  from: Day,
  to: Day,
  timeZone: Type.String(),
  total: UsageTotal,
  days: Type.Array(closed({ day: Day, ...amounts })),
  people: Type.Array(closed({ person: Id, ...amounts })),
  models: Type.Array(closed({ model: Type.String(), ...amounts })),
  conversations: Type.Array(
    closed({
      conversation: Id,
      title: Type.String(),
      readable: Type.Boolean({
        description: 'False, with an empty title, for an admin who has no grant on it.',
      }),
      ...amounts,
    }),
  ),
  tasks: Type.Array(closed({ task: Id, title: Type.String(), ...amounts })),
});
export type UsageReport = Static<typeof UsageReport>;

/** Both days are included. The default is the 30 days that end today, in UTC. */
export interface UsageQuery {
  from?: string;
  to?: string;
  timeZone?: string;
}
