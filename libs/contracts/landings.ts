import { Type, type Static } from '@sinclair/typebox';
import { closed, Digest, Id, integer, nullable, oneOf, Time } from './chat/primitives.js';

export const CommitId = Type.String({ pattern: '^([0-9a-f]{40}|[0-9a-f]{64})$' });

export const PullRequest = closed({
  url: Type.String({ pattern: '^https?://\\S+$' }),
  number: integer(1),
  state: oneOf('open', 'merged', 'closed'),
  /** What was last pushed to it. */
  commit: CommitId,
  /** What the forge made of it. */
  mergeCommit: Type.Optional(CommitId),
});
export type PullRequest = Static<typeof PullRequest>;

export const LandingCheck = closed({ command: Type.String(), exit: Type.Integer(), output: Type.String() });
export type LandingCheck = Static<typeof LandingCheck>;

export const LandingFailure = closed({
  code: oneOf(
    'land-conflict',
    'land-check-failed',
    'land-nothing',
    'land-refused',
    'land-cancelled',
    'land-unconfirmed',
  ),
  detail: Type.String({ description: 'The cause in words.' }),
  prompt: nullable(Type.String({ description: 'What to send the agent, if it can mend this.' })),
});
export type LandingFailure = Static<typeof LandingFailure>;

/** One try at bringing a conversation's work onto its base branch, or into a pull request. */
export const Landing = closed({
  id: Id,
  by: Type.String(),
  at: Time,
  state: oneOf('waiting', 'checking', 'delivering', 'landed', 'proposed', 'failed'),
  base: nullable(Type.String({ description: "The branch's name, once the host has been asked." })),
  commit: nullable(CommitId),
  checks: Type.Array(LandingCheck, { description: "Those that ran on the commit, and a failed set-up's." }),
  failure: nullable(LandingFailure),
});
export type Landing = Static<typeof Landing>;

export const LandingStatus = closed({
  landing: nullable(Landing),
  pullRequest: nullable(PullRequest),
  worktree: oneOf('present', 'going', 'none'),
  kept: nullable(Type.String({ description: 'Why a landing or a discard has left the worktree.' })),
  cannotLand: nullable(Type.String({ description: 'Why you could not land it now.' })),
  cannotDiscard: nullable(Type.String()),
});
export type LandingStatus = Static<typeof LandingStatus>;

/** It is given only for a commit that verifies. */
export const CommitProvenance = closed({
  commit: CommitId,
  /** The one with the trailer. It differs for a commit that came with it, and for a forge's merge. */
  landedAs: CommitId,
  conversation: Id,
  by: Type.String(),
  author: Type.String(),
  at: Time,
  base: Type.String(),
  url: nullable(Type.String({ description: 'Of its pull request.' })),
  revision: integer(0),
  hash: Digest,
  checks: Type.Array(LandingCheck),
  cursor: Type.String({
    description: 'For the audit log of the conversation: its prompts and approvals up to the landing.',
  }),
});
export type CommitProvenance = Static<typeof CommitProvenance>;
