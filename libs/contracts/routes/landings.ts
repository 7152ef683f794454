import { Type } from '@sinclair/typebox';
import { oneOf } from '../chat/primitives.js';
import { LandingStatus } from '../landings.js';
import { GRANTEES, MEMBERS } from '../roles.js';
import { Flag, optional, tagged } from './route.js';

export const LANDING_ROUTES = tagged('Landing', {
  'POST conversations/:id/landing': {
    roles: MEMBERS,
    summary: 'Begin to land the work on its base branch, or to put it in a pull request',
    body: optional(
      { squash: Flag, pullRequest: Flag, message: Type.String({ minLength: 1, maxLength: 16_000 }) },
      { title: 'LandingChoice' },
    ),
    answer: LandingStatus,
  },
  'GET conversations/:id/landing': {
    roles: GRANTEES,
    summary:
      'Get the latest landing and the pull request. With wait, one under way gets 20 s to take its next step',
    query: optional({ wait: oneOf('true', 'false') }),
    answer: LandingStatus,
  },
  'DELETE conversations/:id/landing': {
    roles: MEMBERS,
    summary: 'Cancel the landing under way. One that is being delivered may land all the same',
    answer: LandingStatus,
  },
  'POST conversations/:id/discard': {
    roles: GRANTEES,
    summary: 'Stop the agent, and throw its worktree and branch away, as its creator or an admin',
    answer: LandingStatus,
  },
});
