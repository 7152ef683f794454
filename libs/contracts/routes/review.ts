import { resume, takeOver } from './turns.js';
import { Type } from '@sinclair/typebox';
import { CatalogueItem } from '../chat/control.js';
import { closed, Id, integer, MAX_TITLE_CHARACTERS } from '../chat/primitives.js';
import { QueueItem } from '../chat/prompts.js';
import { LineComment, MAX_COMMENTS, NewComment, Review, Undone, Viewing } from '../review.js';
import { GRANTEES, MEMBERS } from '../roles.js';
import { optional, tagged, text } from './route.js';

export const REVIEW_ROUTES = tagged('Review', {
  'GET conversations/:id/review': {
    roles: GRANTEES,
    summary: 'Get the comments that have not been sent, and the files that you have ticked off',
    answer: Review,
  },
  'POST conversations/:id/comments': {
    roles: GRANTEES,
    summary: 'Comment on a line of the change, as one who may send',
    body: NewComment,
    answer: LineComment,
    storesContent: true,
  },
  'DELETE conversations/:id/comments/:comment': {
    roles: GRANTEES,
    summary: "Remove a comment, as its author or the conversation's creator",
    answer: Review,
  },
  'POST conversations/:id/review/prompt': {
    roles: GRANTEES,
    summary: 'Queue comments as one prompt. It fails if any has been sent or removed',
    body: closed(
      {
        comments: Type.Array(Id, { minItems: 1, maxItems: MAX_COMMENTS, uniqueItems: true }),
        resume,
        takeOver,
      },
      { title: 'CommentsToSend' },
    ),
    answer: QueueItem,
    storesContent: true,
  },
  'PUT conversations/:id/review/viewed': {
    roles: GRANTEES,
    summary: 'Tick a changed file off for yourself, or take the tick back',
    body: Viewing,
    answer: Review,
    storesContent: true,
  },
  'POST conversations/:id/undo': {
    roles: GRANTEES,
    summary: 'Put the files back as they were before a turn: by default, the last that changed any',
    body: optional({ to: integer(1) }, { title: 'UndoOrder' }),
    answer: Undone,
  },
  'POST conversations/:id/forks': {
    roles: MEMBERS,
    summary:
      "Start a conversation in a new worktree, with the files and the memory of a turn's end: by default, the last",
    body: optional({ at: integer(1), title: text(MAX_TITLE_CHARACTERS) }, { title: 'ForkOrder' }),
    answer: CatalogueItem,
    storesContent: true,
  },
});
