import { DecklogError, type ChangesAnswer, type ChangesOrder } from '../../contracts/index.js';
import type { SecretMask } from '../observations/secret-mask.js';
import { mergeBase, sharedBase } from './base-commit.js';
import { describeChanges } from './compare.js';
import { recordsOf } from './git-shell.js';
import { objectsOf, type Repository } from './repository.js';
import { SnapshotStore, within, type Snapshot } from './snapshot-store.js';
import { changedFiles, sizesOf, type TreeChange } from './trees.js';
import { Worktree } from './worktree.js';
import { carryForward, writeTree } from './write-tree.js';

/** Where a conversation's agent works. */
export interface Place {
  conversation: string;
  workspace: Repository;
  /** Null for a shared folder. */
  worktree: Worktree | null;
  /** Decklog's own folders, as physical paths. */
  leftOut: string[];
}

/** Keeps the files as they are now, and gives the id of their tree. */
export async function takeSnapshot(place: Place): Promise<string> {
  const store = await SnapshotStore.open(place.workspace, place.conversation);
  const snapshot = await presentFiles(place, store);
  await store.keep(snapshot, prefixOf(place));
  return snapshot.tree;
}

export async function readChanges(
  place: Place,
  order: ChangesOrder,
  mask: SecretMask,
): Promise<ChangesAnswer> {
  const store = await SnapshotStore.open(place.workspace, place.conversation);
  const { shell, snapshots } = store;
  const first = snapshots.find(({ tree }) => tree === order.from);
  const last =
    order.to === null
      ? await presentFiles(place, store)
      : (snapshots.findLast(({ tree }) => tree === order.to) ?? { tree: order.to, base: null });
  const trees = await sizesOf(shell, [order.from, last.tree]);
  if (!trees.has(order.from) || !trees.has(last.tree))
    throw new DecklogError(
      'not_found',
      'The snapshots of this conversation are no longer in the repository.',
    );

  const start = first ?? { tree: order.from, base: place.worktree?.note?.base ?? null };
  const from = order.whole ? await store.startOf(start, last) : order.from;
  const changes = within(prefixOf(place), await changedFiles(shell, from, last.tree));
  return describeChanges(shell, first ? changes : await withoutIgnored(store, changes), order.binary, mask);
}

async function presentFiles(
  { workspace, worktree, leftOut }: Place,
  { objects, snapshots }: SnapshotStore,
): Promise<Snapshot> {
  const checkout = (await worktree?.open()) ?? workspace;
  await objects.add(objectsOf(checkout));
  const shell = objects.shellOf(checkout);
  const previous = snapshots.at(-1);
  const { base, tips } = worktree
    ? { base: await mergeBase(shell, checkout.gitDir, await worktree.targets()) }
    : await sharedBase(shell, checkout.gitDir, previous);
  let tree = await writeTree(checkout, objects, leftOut);
  if (previous) tree = await carryForward(shell, checkout.top, { previous: previous.tree, tree, base });
  return { tree, base, tips };
}

/** All of a worktree is its agent's, even where the workspace is only a part of the repository. */
function prefixOf({ workspace, worktree }: Place): string {
  return worktree ? '' : workspace.prefix;
}

/** The snapshots of version 0.1 are in the repository itself, and hold the files that only the account ignores. */
async function withoutIgnored({ shell }: SnapshotStore, changes: TreeChange[]): Promise<TreeChange[]> {
  const paths = changes.map(({ path }) => `./${path}`);
  // It fails when none is ignored.
  const found = await shell.feed(paths, 'check-ignore', '-z', '-v', '--stdin').catch(() => '');
  const ignored = new Set<string>();
  for (let records = recordsOf(found), at = 0; at < records.length; at += 4) {
    const [list = '', , pattern = '', path = ''] = records.slice(at, at + 4);
    if (list.startsWith('/') && !pattern.startsWith('!')) ignored.add(path);
  }
  return changes.filter(({ path }) => !ignored.has(`./${path}`));
}
