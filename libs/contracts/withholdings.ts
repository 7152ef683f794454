import { Type, type Static } from '@sinclair/typebox';
import { closed, Id, Time } from './chat/primitives.js';

/** What readers are given in the place of a withheld secret. */
export const WITHHELD = '[withheld]';

/** A shorter secret would be found in ordinary text. */
export const MIN_SECRET_LENGTH = 8;
export const MAX_SECRET_LENGTH = 8192;

/** It never holds the secret. */
export const Withholding = closed({ id: Id, reason: Type.String(), by: Id, at: Time });
export type Withholding = Static<typeof Withholding>;

const Matches = closed({
  places: Type.Integer({
    minimum: 0,
    description: 'How many stored events and files hold it, or a piece of it.',
  }),
  complete: Type.Boolean({
    description: 'False if not all of the log was counted. It is hidden in all of it.',
  }),
});
export type Matches = Static<typeof Matches>;

export const NewWithholding = closed({ ...Withholding.properties, ...Matches.properties });
