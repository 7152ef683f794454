import type { Host, UndoOrder } from '../../../contracts/index.js';
import type { SecretMask } from '../../observations/secret-mask.js';
import { recordsOf } from '../git-shell.js';
import type { Repository } from '../repository.js';
import { checkoutOf, prefixOf, SnapshotStore, within, type Place, type Snapshot } from '../snapshots.js';
import { changedEntries, foldersAbove, listsIgnoring, type TreeChange } from '../trees.js';
import { STATUS } from '../write-tree.js';
import { isSameEntry, reportOf, restoreFiles, withIndex, type Left } from './restore.js';

const IGNORE_LIST = /(^|\/)\.gitignore$/;

/** Takes back what the turns changed, and nothing that anyone changed between or after them. */
export async function undoTurns(
  place: Place,
  { present, turns }: UndoOrder,
  mask: SecretMask,
): ReturnType<Host['undoTurns']> {
  const store = await SnapshotStore.open(place.workspace, place.conversation);
  const { shell } = store;
  await store.requireTrees(turns.flatMap(({ before, after }) => [before, after]));
  const left: Left = new Map();
  const wanted = new Map<string, TreeChange>();
  for (const { before, after, isWhole, bases } of withBases(turns, store.snapshots).reverse()) {
    const byPath = async (from: string, to: string): Promise<Map<string, TreeChange>> =>
      new Map((await changedEntries(shell, from, to)).map((change) => [change.path, change]));
    const since = await byPath(after, present);
    const others = bases && (await byPath(...bases));
    for (const { path, ...turn } of within(prefixOf(place), await changedEntries(shell, before, after))) {
      const now = since.has(path) ? (since.get(path)?.after ?? null) : turn.after;
      const entry = wanted.has(path) ? wanted.get(path)?.after : now;
      if (left.has(path) || isSameEntry(entry, turn.before)) continue;
      if (!isSameEntry(entry, turn.after)) left.set(path, 'edited');
      else if (!isWhole) left.set(path, 'cut-off');
      else if (others?.has(path)) left.set(path, 'merged');
      else wanted.set(path, { path, before: now, after: turn.before });
    }
  }
  const changes = [...wanted.values()].filter(({ before, after }) => !isSameEntry(before, after));
  const spared = await sparedForIgnoring(
    await checkoutOf(place),
    store,
    turns[0]?.before ?? present,
    changes,
  );
  for (const [path, why] of spared) left.set(path, why);
  const allowed = changes.filter(({ path }) => !spared.has(path));
  const restored = await restoreFiles(place, present, allowed);
  return {
    tree: restored.tree,
    ...reportOf({ ...restored, left: new Map([...left, ...restored.left]) }, mask),
  };
}

/** Adds the base at each end of a turn. The same files can have had several bases, so the list is walked in order. */
function withBases(
  turns: UndoOrder['turns'],
  snapshots: Snapshot[],
): (UndoOrder['turns'][number] & { bases?: [string, string] })[] {
  let from = 0;
  return turns.map((turn) => {
    const first = snapshots.findIndex(({ tree }, index) => index >= from && tree === turn.before);
    const end = snapshots.findIndex(({ tree }, index) => index >= first && tree === turn.after);
    if (first < 0 || end < 0) return turn;
    from = end;
    const start = snapshots.findLast(({ tree }, index) => index <= end && tree === turn.before);
    const [before, after] = [start?.base, snapshots[end]?.base];
    return before && after ? { ...turn, bases: [before, after] } : turn;
  });
}

/**
 * A file that was ignored then is in no snapshot of that time, though it may have been there: it is not deleted.
 * And an ignore list stays if it is all that keeps a new file, such as `.env`, out of the next commit.
 */
async function sparedForIgnoring(
  checkout: Repository,
  store: SnapshotStore,
  then: string,
  changes: TreeChange[],
): Promise<Left> {
  const deleted = changes.flatMap(({ path, after }) => (after ? [] : path));
  const lists = new Set(changes.map(({ path }) => path).filter((path) => IGNORE_LIST.test(path)));
  if (deleted.length === 0 && lists.size === 0) return new Map();
  const index = await withIndex(store.objects.checkingOutIn(checkout), then);
  const known = recordsOf(await index.git('ls-files', '-z'));
  const folder = index.scratchPath();
  await index.sh`mkdir ${folder}`;
  const earlierLists = known.filter((path) => IGNORE_LIST.test(path));
  await index.feed(earlierLists, 'checkout-index', `--prefix=${folder}/`, '-z', '--stdin');
  const earlier = index.at(folder).with({ GIT_DIR: checkout.gitDir, GIT_WORK_TREE: folder });

  const status = lists.size > 0 ? await checkout.shell.git(...STATUS, '--ignored=matching') : '';
  const hidden = recordsOf(status).flatMap((record) => (record.startsWith('!!') ? record.slice(3) : []));
  const ignoredThen = await listsIgnoring(earlier, [...deleted, ...hidden]);
  const spared: Left = new Map(
    deleted.filter((path) => ignoredThen.has(path)).map((path) => [path, 'ignored']),
  );
  const wasSeen = new Set(known.flatMap((path) => [path, ...foldersAbove(path).map((above) => `${above}/`)]));
  for (const [path, list] of await listsIgnoring(checkout.shell, hidden))
    if (lists.has(list) && !ignoredThen.has(path) && !wasSeen.has(path)) spared.set(list, 'uncovers');
  return spared;
}
