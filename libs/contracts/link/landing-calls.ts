import { Type, type Static } from '@sinclair/typebox';
import { closed, Id, integer, nullable, taggedBy, Time } from '../chat/primitives.js';
import { CommitId, LandingCheck, PullRequest } from '../landings.js';
import type { CallTable } from './call-table.js';

const place = { conversation: Id, workspace: Id };
/** `onto` is where the branch `base` was. */
const target = { base: Type.String(), onto: CommitId };

const LandingOrder = closed({
  ...place,
  author: closed({ name: Type.String(), email: Type.String() }),
  at: Time,
  /** The message, with its trailer. */
  text: Type.String(),
  squash: Type.Boolean(),
  pullRequest: Type.Boolean(),
  /** From an earlier round, so that what the folder has gained since stays out. */
  work: nullable(CommitId),
});
export type LandingOrder = Static<typeof LandingOrder>;

const Preparation = taggedBy('outcome', [
  closed({
    outcome: Type.Literal('ready'),
    ...target,
    /** The agent's files, committed. */
    work: CommitId,
    commit: CommitId,
    /** The commit as git stores it, so that its id vouches for its trailer wherever the log is read. */
    object: Type.String(),
    /** The newest of the others that it brings in. */
    brings: Type.Array(CommitId),
  }),
  closed({ outcome: Type.Literal('conflict'), ...target, paths: Type.Array(Type.String()) }),
  closed({ outcome: Type.Literal('nothing'), ...target }),
]);
export type Preparation = Static<typeof Preparation>;

const CheckingOrder = closed({
  ...place,
  commit: CommitId,
  onto: CommitId,
  work: CommitId,
  /** Those that the work has passed. If the base has moved since, they stand in where the workspace has none. */
  rechecks: Type.Array(closed({ command: Type.String(), timeoutSeconds: integer(1) })),
});
export type CheckingOrder = Static<typeof CheckingOrder>;

const DeliveryOrder = closed({
  ...place,
  ...target,
  commit: CommitId,
  text: Type.String(),
  pullRequest: Type.Boolean(),
  earlier: nullable(PullRequest),
});
export type DeliveryOrder = Static<typeof DeliveryOrder>;

const Delivery = taggedBy('outcome', [
  closed({ outcome: Type.Literal('moved') }),
  closed({ outcome: Type.Literal('outrun') }),
  closed({ outcome: Type.Literal('proposed'), pullRequest: PullRequest }),
]);
export type Delivery = Static<typeof Delivery>;

/** Each is safe to repeat. */
export const LANDING_CALLS = {
  /** Keeps the files as they are now, for a turn whose end has no snapshot. Null if that fails. */
  snapshotWorktree: {
    args: [closed(place)],
    answer: nullable(closed({ tree: Id, head: Type.Optional(Id) })),
  },
  /** Makes the commit that the base would become. It moves no branch, and leaves the agent's files as they are. */
  prepareLanding: { args: [LandingOrder], answer: Preparation },
  /** Runs the workspace's checks in a new checkout of the commit, up to the first that fails. */
  checkLanding: { args: [CheckingOrder], answer: Type.Array(LandingCheck) },
  /** Ends the checks that are running, and starts no more of them. */
  endLandingChecks: { args: [closed(place)], answer: null },
  /** Moves the base to the commit, unless another change has outrun it. */
  deliverLanding: { args: [DeliveryOrder], answer: Delivery },
  readPullRequest: {
    args: [closed({ workspace: Id, number: PullRequest.properties.number })],
    answer: Type.Omit(PullRequest, ['commit']),
  },
  /** Removes a worktree and its branch. Given the work that has landed, it refuses to lose any other. */
  dropWorktree: { args: [closed({ ...place, work: nullable(CommitId) })], answer: null },
} satisfies CallTable;
