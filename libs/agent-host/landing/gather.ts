import { DecklogError, type Start } from '../../contracts/index.js';
import type { Checkouts } from '../checkouts/checkouts.js';
import type { GitShell } from '../checkouts/git-shell.js';
import type { Origin } from '../checkouts/worktree.js';
import type { WorkspaceConfig } from '../config/host-config.js';
import { findOrigin } from '../remotes/origin.js';
import type { Remotes } from '../remotes/remotes.js';
import { commitTree, commitWork, merge, type CommitTerms } from './commits.js';

const MAX_NAMED_FILES = 10;

/** Where a new worktree begins: its ref or its base, with the work of other conversations merged in. */
export async function gather(
  workspace: WorkspaceConfig,
  { ref, from = [] }: Start,
  { checkouts, remotes }: { checkouts: Checkouts; remotes: Remotes },
): Promise<Origin> {
  const works: Origin[] = [];
  for (const conversation of from) works.push(await settle(checkouts, workspace.id, conversation));
  const origin = await findOrigin(workspace, ref ?? works[0]?.target ?? undefined, remotes);
  for (const { commit } of works)
    origin.commit = await remotes.inRepository(workspace, ({ shell }) => join(shell, origin.commit, commit));
  return origin;
}

/**
 * Commits what a conversation has left uncommitted, on its own branch. So both have that commit, and whichever
 * lands second does not conflict with the first.
 */
function settle(checkouts: Checkouts, workspace: string, conversation: string): Promise<Origin> {
  return checkouts.inWorktree({ conversation, workspace, worktree: true }, async (worktree) => {
    const { note } = worktree;
    if (!note)
      throw new DecklogError(
        'not_found',
        `The work of conversation ${conversation} is not in a worktree of this host.`,
      );
    const commit = await commitWork(
      worktree,
      termsOf('Commit the work that other work starts from'),
      note.base,
    );
    const { shell } = await worktree.open();
    await shell.git('reset', '--quiet', commit, '--');
    await worktree.publish();
    return { commit, target: note.target ?? null };
  });
}

async function join(shell: GitShell, one: string, other: string): Promise<string> {
  if (await shell.isAncestor(other, one)) return one;
  if (await shell.isAncestor(one, other)) return other;
  const { tree, conflicts } = await merge(shell, one, other);
  if (!conflicts) return commitTree(shell, tree, [one, other], termsOf('Merge the work to start from'));
  throw new DecklogError(
    'conflict',
    `The work that it starts from conflicts in ${conflicts.slice(0, MAX_NAMED_FILES).join(', ')}.`,
    'Land that work first.',
  );
}

function termsOf(subject: string): CommitTerms {
  const author = { name: 'Decklog', email: 'decklog@decklog.invalid' };
  return { author, at: new Date().toISOString(), text: `${subject}\n` };
}
