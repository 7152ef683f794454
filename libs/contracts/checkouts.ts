import { Type, type Static } from '@sinclair/typebox';
import { closed, described, Id, integer, nullable, oneOf, REF_PATTERN, Time } from './chat/primitives.js';
import { DecklogError } from './errors.js';
import { Seat, type PolicyMode, type Workspace } from './resources.js';
import { FILE_STATES } from './review-words.js';

export const ISOLATIONS = ['shared', 'worktree'] as const;
export const Isolation = oneOf(...ISOLATIONS);
export type Isolation = Static<typeof Isolation>;

export const GitRef = Type.String({
  maxLength: 255,
  pattern: REF_PATTERN,
  description: 'A branch, a tag, a commit, or a pull request as #12.',
});

/** What a worktree starts from, in place of the workspace's base. */
export const Start = closed({
  ref: Type.Optional(GitRef),
  /** Conversations on the same host, whose work is committed as it is now, and merged in. */
  from: Type.Optional(Type.Array(Id)),
});
export type Start = Static<typeof Start>;

export function startingPolicy(seat: Seat, isolation: Isolation | undefined): PolicyMode {
  return isolation === 'worktree' ? (seat.worktreePolicy ?? seat.policy) : seat.policy;
}

export const Turn = closed({
  turn: integer(1),
  startedAt: Time,
  changed: nullable(Type.Boolean({ description: 'Null until the turn has a snapshot at each end.' })),
  undoes: Type.Optional(described(integer(1), 'Set on an undo: the turn that it went back to the start of.')),
});
export type Turn = Static<typeof Turn>;

/** Where a conversation's agent works. */
export const Checkout = closed({
  isolation: Isolation,
  branch: nullable(Type.String({ description: 'Null unless it has a worktree now.' })),
  ref: Type.Optional(described(GitRef, 'What it was asked to start from.')),
  sharedWith: Type.Integer({ minimum: 0, description: 'How many other agents run in the same folder.' }),
  turns: Type.Array(Turn),
});
export type Checkout = Static<typeof Checkout>;

export const FileChange = closed({
  path: Type.String({ description: 'From the top of the repository.' }),
  oldPath: nullable(Type.String()),
  status: oneOf('added', 'modified', 'deleted', 'renamed'),
  /** The file's part of the unified diff, or null if it is omitted. */
  patch: nullable(Type.String()),
  omitted: nullable(oneOf('binary', 'huge', 'diff-full', 'not-kept')),
  masked: Type.Optional(Type.Boolean({ description: 'True if the patch has a secret hidden in it.' })),
  protected: Type.Optional(
    Type.Boolean({
      description: 'True if a name in either path, such as .github, is one that tools run or obey.',
    }),
  ),
  fingerprint: Type.Optional(described(Id, 'It differs once the change to this file does.')),
  state: Type.Optional(
    described(
      oneOf(...FILE_STATES),
      'In the whole change. It is `gone` if neither the folder nor the base has the change any more.',
    ),
  ),
});
export type FileChange = Static<typeof FileChange>;

export const Changes = closed({
  files: Type.Array(FileChange),
  unlistedFiles: Type.Integer({ minimum: 0, description: 'How many more changed than a diff can list.' }),
  /** Of the whole change, as of now. */
  standing: Type.Optional(
    closed({
      base: nullable(Type.String({ description: 'The branch that a worktree is meant for.' })),
      behind: nullable(described(integer(0), 'How many commits of the base the worktree lacks.')),
      editedSince: described(Type.Array(Type.String()), 'Up to 100 files that differ from the last turn.'),
    }),
  ),
});
export type Changes = Static<typeof Changes>;

export const Diff = closed({
  ...Changes.properties,
  missedTurns: Type.Integer({ minimum: 0, description: 'How many turns at the start have no snapshot.' }),
});
export type Diff = Static<typeof Diff>;

export const UnsavedWork = closed({ uncommittedFiles: integer(0), unmergedCommits: integer(0) });
export type UnsavedWork = Static<typeof UnsavedWork>;

export const Worktree = closed({
  conversation: Id,
  workspace: Id,
  branch: Type.String(),
  running: Type.Boolean(),
  /** Null if its host could not say. */
  work: nullable(UnsavedWork),
});
export type Worktree = Static<typeof Worktree>;

export const WorktreePage = closed({ items: Type.Array(Worktree), nextCursor: nullable(Id) });
export type WorktreePage = Static<typeof WorktreePage>;

/** Gives the isolation of new work. A ref, and a workspace that is a URL, need a worktree. */
export function isolationFor(
  workspace: Workspace,
  { isolation, ref }: { isolation?: Isolation; ref?: string },
  otherwise: Isolation = 'shared',
): Isolation {
  const needsOne = ref !== undefined || workspace.cloned;
  if (needsOne && isolation === 'shared') {
    const cause =
      ref === undefined ? `The workspace ${workspace.id} is a git URL` : 'The work starts from a ref';
    throw new DecklogError('refused', `${cause}, so it needs a worktree.`, 'Leave the isolation out.');
  }
  const chosen = isolation ?? (needsOne ? 'worktree' : otherwise);
  requireIsolable(workspace, chosen);
  return chosen;
}

export function requireIsolable({ id, git }: Workspace, isolation: Isolation): void {
  if (isolation === 'shared' || git === 'committed') return;
  throw new DecklogError(
    'refused',
    `The workspace ${id} ${git === 'none' ? 'is not a git repository' : 'has no commit yet'}, so it can have no worktree.`,
    `${git === 'none' ? 'Run "git init" and commit' : 'Commit'} there, or choose the isolation "shared".`,
  );
}
