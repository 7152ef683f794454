import { Type, type Static } from '@sinclair/typebox';
import { closed, described, Id, integer, oneOf, Time } from './chat/primitives.js';
import { MAX_COMMENT_CHARACTERS, MAX_QUOTE_CHARACTERS } from './patch-lines.js';
import { WHY_LEFT } from './review-words.js';

export const MAX_COMMENTS = 100;

const Path = Type.String({ minLength: 1, maxLength: 1024, description: 'From the top of the repository.' });

export const NewComment = closed(
  {
    path: Path,
    line: integer(1),
    side: described(oneOf('new', 'old'), 'A removed line is counted in the old file.'),
    quote: Type.String({ maxLength: MAX_QUOTE_CHARACTERS, description: 'The line, or its start.' }),
    text: Type.String({ maxLength: MAX_COMMENT_CHARACTERS, pattern: '\\S', rule: 'must not be blank' }),
  },
  { title: 'CommentToAdd' },
);
export type NewComment = Static<typeof NewComment>;

export const LineComment = closed({ id: Id, by: Id, at: Time, ...NewComment.properties });
export type LineComment = Static<typeof LineComment>;

export const Review = closed({
  comments: described(Type.Array(LineComment), 'Those that have not been sent, oldest first.'),
  viewed: described(Type.Array(Id), 'The fingerprints of the changed files that you have ticked off.'),
});
export type Review = Static<typeof Review>;

export const Viewing = closed({ path: Path, fingerprint: Id, viewed: Type.Boolean() }, { title: 'Viewing' });
export type Viewing = Static<typeof Viewing>;

export const Restoration = closed({
  restored: described(integer(0), 'How many files were written or deleted.'),
  left: Type.Array(
    closed({ path: Type.String(), why: oneOf(...(Object.keys(WHY_LEFT) as (keyof typeof WHY_LEFT)[])) }),
  ),
  unlisted: described(integer(0), 'How many more were left than the list has room for.'),
});
export type Restoration = Static<typeof Restoration>;

export const Undone = closed({
  turn: described(integer(1), 'An undo counts as a turn. This is its own number.'),
  to: described(integer(1), 'The files are as they were before this turn.'),
  ...Restoration.properties,
});
export type Undone = Static<typeof Undone>;
