import { Type } from '@sinclair/typebox';
import { integer } from '../chat/primitives.js';
import { Checkout, Diff, WorktreePage } from '../checkouts.js';
import { GRANTEES, MEMBERS } from '../roles.js';
import { optional, paging, tagged } from './route.js';

const TurnQuery = optional({ turn: integer(1) });

export const CHECKOUT_ROUTES = tagged('Worktrees and diffs', {
  'GET conversations/:id/checkout': {
    roles: GRANTEES,
    summary: 'Get where the agent works, how many others work there, and its turns',
    answer: Checkout,
  },
  'GET conversations/:id/changes': {
    roles: GRANTEES,
    summary: "Get the whole change, or one turn's, by file",
    query: TurnQuery,
    answer: Diff,
  },
  'GET conversations/:id/diff': {
    roles: GRANTEES,
    summary: "Get the whole change, or one turn's, as a unified diff",
    query: TurnQuery,
    answer: Type.String(),
    produces: 'text/x-diff; charset=utf-8',
  },
  'DELETE conversations/:id/worktree': {
    roles: GRANTEES,
    summary: 'Remove a worktree that has no unsaved work, as its creator or an admin',
    answer: Checkout,
  },
  'GET worktrees': {
    roles: MEMBERS,
    summary: "List your worktrees, or as an admin everyone's, with their unsaved work",
    query: optional(paging),
    answer: WorktreePage,
  },
});
