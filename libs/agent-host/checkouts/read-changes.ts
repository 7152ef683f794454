import { digestOf } from '../../contracts/digest.js';
import { FileChange, type ChangesAnswer, type ChangesOrder } from '../../contracts/index.js';
import type { SecretMask } from '../observations/secret-mask.js';
import { describeChanges } from './compare.js';
import { decoded, recordsOf } from './git-shell.js';
import { checkoutOf, prefixOf, presentFiles, SnapshotStore, within, type Place } from './snapshots.js';
import {
  changedEntries,
  changedFiles,
  foldersAbove,
  listsIgnoring,
  standsInFor,
  type TreeChange,
} from './trees.js';
import { STATUS } from './write-tree.js';

const FINGERPRINT_LENGTH = 20;
const MAX_EDITED_SINCE = 100;

interface Standing {
  summary: NonNullable<ChangesAnswer['standing']>;
  /** Takes a path in bytes. */
  stateOf: (path: string) => FileChange['state'];
}

interface Span {
  from: string;
  to: string;
  changes: TreeChange[];
  /** The commit that the agent was last on. */
  lastHead: string | null;
  isLanded: boolean;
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
  await store.requireTrees([order.from, last.tree]);
  const start = first ?? { tree: order.from, base: place.worktree?.note?.base ?? null };
  const from = order.whole ? await store.startOf(start, last) : order.from;
  const changes = within(prefixOf(place), await changedFiles(shell, from, last.tree));
  const listed = first ? changes : await withoutIgnored(store, changes);
  const span = {
    from,
    to: last.tree,
    changes,
    lastHead: order.standing?.head ?? null,
    isLanded: order.standing?.isLanded === true,
  };
  // The files as they are now may be beyond a snapshot, and the diff is worth reading even so.
  const standing = order.standing && (await standingOf(place, store, span).catch(() => undefined));
  const described = await describeChanges(shell, listed, order.binary, mask, ({ path, objects, modes }) => ({
    // The salt keeps a reader from testing guesses at what a file holds.
    fingerprint: digestOf([order.from, path, ...objects, ...modes]).slice(0, FINGERPRINT_LENGTH),
    ...(standing && { state: standing.stateOf(path) }),
  }));
  if (!standing) return described;
  const editedSince = standing.summary.editedSince.map((path) => mask.text(path));
  return { ...described, standing: { ...standing.summary, editedSince } };
}

/** Where each file of the whole change has got to by now. */
async function standingOf(
  place: Place,
  store: SnapshotStore,
  { from, to, changes, lastHead, isLanded }: Span,
): Promise<Standing> {
  const [{ shell }, { worktree }] = [store, place];
  // There is none once a worktree is gone, and one that was made after a landing holds other work.
  const checkout = isLanded ? null : await checkoutOf(place).catch(() => null);
  const present = checkout && (await presentFiles(place, store)).tree;
  const differing = async (one?: string | null, other?: string | null): Promise<Set<string> | null> =>
    one && other
      ? new Set(within(prefixOf(place), await changedEntries(shell, one, other)).map(({ path }) => path))
      : null;
  const head = await (checkout ? checkout.shell.commitOf('HEAD') : lastHead && shell.commitOf(lastHead));
  const targets = (await worktree?.targets()) ?? [];
  const [tip] = targets;
  const start = head && tip ? await shell.ask('merge-base', head, ...targets) : from;
  const status = checkout ? recordsOf(await checkout.shell.git(...STATUS)) : [];
  const dirty = new Set(status.map((record) => record.slice(3).replace(/\/$/, '')));
  const [notInBase, notInHead] = [await differing(to, tip), await differing(to, head)];
  const [inCommits, edited] = [await differing(start, head), await differing(to, present)];

  const standIns = new Set(changes.filter(({ after }) => standsInFor(after?.id)).map(({ path }) => path));
  const behind = present && head && tip ? await shell.git('rev-list', '--count', tip, `^${head}`) : null;
  const base = worktree && (worktree.note?.target ?? (await shell.currentBranch()));
  return {
    summary: {
      base: base?.replace('refs/heads/', '') ?? null,
      behind: behind === null ? null : Number(behind),
      editedSince: [...(edited ?? [])].slice(0, MAX_EDITED_SINCE).map(decoded),
    },
    stateOf(path) {
      if ([path, ...foldersAbove(path)].some((each) => dirty.has(each))) return 'uncommitted';
      if (isLanded) return notInHead?.has(path) && !standIns.has(path) ? 'gone' : 'landed';
      // A snapshot has only a stand-in for a huge file, so a clean one that nobody has touched counts as in HEAD.
      const isInHead = edited ? !edited.has(path) : notInHead?.has(path) === false;
      if (tip && (!notInBase?.has(path) || (isInHead && !inCommits?.has(path)))) return 'landed';
      return present && inCommits?.has(path) ? 'committed' : 'gone';
    },
  };
}

/** The snapshots of version 0.1 are in the repository itself, and hold the files that only the account ignores. */
async function withoutIgnored({ shell }: SnapshotStore, changes: TreeChange[]): Promise<TreeChange[]> {
  const paths = changes.map(({ path }) => path);
  const lists = await listsIgnoring(shell, paths);
  return changes.filter(({ path }) => !lists.get(path)?.startsWith('/'));
}
