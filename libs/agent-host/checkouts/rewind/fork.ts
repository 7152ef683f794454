import { Restoration, type ForkStart } from '../../../contracts/index.js';
import type { SecretMask } from '../../observations/secret-mask.js';
import { mergeBase } from '../base-commit.js';
import { checkoutOf, SnapshotStore, within, type Place } from '../snapshots.js';
import { blobsOf, changedEntries } from '../trees.js';
import { branchOf } from '../worktree-folders.js';
import type { Origin } from '../worktree.js';
import { reportOf, restoreFiles } from './restore.js';

export interface ForkedFiles extends Restoration {
  /** The fork's whole change starts at its base, so that it holds what was inherited. */
  before: string;
  after: string;
  head: string;
}

/**
 * Makes a fork's worktree: at the commit that its source was on, or failing that the source's base, and then with
 * the files that were uncommitted. It is safe to repeat.
 */
export async function forkFiles(
  place: Place,
  { source, tree, head: last, worktree: wasApart }: ForkStart,
  origin: Partial<Origin>,
  mask: SecretMask,
): Promise<ForkedFiles> {
  const { workspace, conversation } = place;
  const theirs = await SnapshotStore.open(workspace, source);
  await theirs.requireTrees([tree]);
  const { base, tips = [] } = theirs.snapshots.find((snapshot) => snapshot.tree === tree) ?? {};
  const [head = ''] = await workspace.shell.commitsOf([last ?? tips[0] ?? [], base ?? [], 'HEAD'].flat());
  // A worktree is made from its branch, if there is one. An empty old value moves none that exists.
  await workspace.shell.ask('update-ref', `refs/heads/${branchOf(conversation)}`, head, '');
  const target = (wasApart && origin.target) || (await workspace.shell.currentBranch());
  await place.worktree?.ensure({
    commit: origin.commit ?? (await workspace.shell.commitOf(base ?? head)) ?? head,
    target,
  });

  const checkout = await checkoutOf(place);
  const own = await SnapshotStore.open(workspace, conversation);
  const start =
    (await mergeBase(checkout.shell, checkout.gitDir, (await place.worktree?.targets()) ?? [])) ?? head;
  const before = await own.shell.git('rev-parse', `${start}^{tree}`);
  await own.keep({ tree: before, base: start }, '');

  const changes = within(wasApart ? '' : workspace.prefix, await changedEntries(theirs.shell, head, tree));
  await own.takeFrom(theirs, blobsOf(changes.map((change) => ({ ...change, before: null }))));
  const restored = await restoreFiles(place, head, changes);
  return { before, after: restored.tree, head, ...reportOf(restored, mask) };
}
