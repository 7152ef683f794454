import { join } from 'node:path';
import { DecklogError } from '../../contracts/index.js';
import { mergeBase, sharedBase, type Base } from './base-commit.js';
import { encoded, linesOf, type GitShell } from './git-shell.js';
import { keptFolder, objectsOf, ScratchObjects, type Repository } from './repository.js';
import {
  blobsOf,
  changedEntries,
  changedFiles,
  changedTrees,
  HUGE_FILE_BYTES,
  sizesOf,
  treeWith,
  type TreeChange,
} from './trees.js';
import { Worktree } from './worktree.js';
import { carryForward, writeTree } from './write-tree.js';

export const SNAPSHOT_QUOTA_BYTES = 200 * 1024 * 1024;
/** A file may take this part of the room that is left. So large files stop being kept long before source files do. */
const SHARE_OF_ROOM = 1 / 100;

/** A line that a full disk has cut short is passed over. */
const LISTED = /^(?:\w{40}|\w{64})(?: (?:\w{40}|\w{64}))*$/gm;

export type Snapshot = Base & { tree: string };

/**
 * The snapshots of one conversation. It holds their trees, and both sides of each file that changed, so its diffs
 * need nothing that the repository could lose. A list of them, oldest first, has the base of each.
 */
export class SnapshotStore {
  private constructor(
    /** Reads the store's objects and the workspace's. */
    readonly shell: GitShell,
    private readonly folder: string,
    readonly objects: ScratchObjects,
    readonly snapshots: Snapshot[],
  ) {}

  static async open(workspace: Repository, conversation: string): Promise<SnapshotStore> {
    const folder = keptFolder(workspace.commonDir, conversation, 'snapshots');
    const objects = await ScratchObjects.open(workspace.shell, [folder, objectsOf(workspace)]);
    const list = await workspace.shell.read(join(folder, 'list'));
    const snapshots = (list.match(LISTED) ?? []).map((line) => {
      const [tree = '', base = null, ...tips] = line.split(' ');
      return { tree, base, tips };
    });
    return new SnapshotStore(objects.shellOf(workspace), folder, objects, snapshots);
  }

  /** Only the files under the prefix matter. */
  async keep(snapshot: Snapshot, prefix: string): Promise<void> {
    const { shell, folder, snapshots } = this;
    const [first = snapshot, previous] = [snapshots[0], snapshots.at(-1)];
    if (previous && lineOf(previous) === lineOf(snapshot)) return;
    // The store has all the trees of the previous one, and to walk them again would take a pass over every file's name.
    const roots = previous ? [] : [snapshot.tree];
    if (snapshot.base && snapshot.base !== previous?.base) roots.push(snapshot.base);
    // Those of uncommitted files, which exist nowhere else once they change.
    const written = await shell.at(this.objects.folder).sh`find . -path './??/*' -type f`;
    const ids = linesOf(written.replaceAll(/[./]/g, ''));
    for (const from of new Set([previous?.tree ?? snapshot.tree, await this.startOf(first, snapshot)])) {
      const changes = await changedFiles(shell, from, snapshot.tree, roots);
      for (const id of blobsOf(within(prefix, changes))) ids.push(id);
    }
    const walk = ['rev-list', '--objects', '--no-walk', '--no-object-names', '--filter=blob:none', '--stdin'];
    const trees = [
      ...linesOf(await shell.feed(roots, ...walk, '--missing=allow-any')),
      ...(previous ? await changedTrees(shell, previous.tree, snapshot.tree) : []),
    ];

    await shell.sh`mkdir -p ${folder}/pack`;
    const held = await sizesOf(shell.with({ GIT_OBJECT_DIRECTORY: folder }), [...trees, ...ids]);
    const isNew = (id: string): boolean => !held.has(id);
    const kept = [...trees.filter(isNew), ...(await this.withinQuota(ids.filter(isNew)))];
    await this.pack(kept, this.objects);
    await shell.sh`echo ${lineOf(snapshot)} >> ${folder}/list`;
  }

  /**
   * What the whole change is measured from. Once the agent has taken in others' commits, that is the newest of them,
   * along with whatever was uncommitted before its first turn.
   */
  async startOf(first: Snapshot, { base }: Snapshot): Promise<string> {
    if (!base || !first.base || base === first.base) return first.tree;
    const theirs = new Set((await changedEntries(this.shell, first.base, base)).map(({ path }) => path));
    const early = await changedEntries(this.shell, first.base, first.tree);
    const kept = early
      .filter(({ path }) => !theirs.has(path))
      .map(({ path, after }) => [path, after] as const);
    return treeWith(this.shell, base, kept);
  }

  /** Keeps those of the files that another store can read. */
  async takeFrom(other: SnapshotStore, ids: string[]): Promise<void> {
    const readable = [...(await sizesOf(other.shell, ids))].filter(([, size]) => size <= HUGE_FILE_BYTES);
    await this.pack(
      readable.map(([id]) => id),
      other.objects,
    );
  }

  async requireTrees(ids: string[]): Promise<void> {
    const held = await sizesOf(this.shell, ids);
    if (ids.every((id) => held.has(id))) return;
    throw new DecklogError(
      'not_found',
      'The snapshots of this conversation are no longer in the repository.',
    );
  }

  private async pack(ids: string[], source: ScratchObjects): Promise<void> {
    // Git moves the pack into place, which works only within one file system.
    const packer = this.shell.with({
      GIT_OBJECT_DIRECTORY: this.folder,
      GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(source.folder),
    });
    await packer.feed([...new Set(ids)], 'pack-objects', '-q', '--window=0', join(this.folder, 'pack/pack'));
  }

  private async withinQuota(ids: string[]): Promise<string[]> {
    if (ids.length === 0) return [];
    const kibibytes = parseInt(await this.shell.sh`du -sk ${this.folder}`);
    let room = SNAPSHOT_QUOTA_BYTES - kibibytes * 1024;
    const fitting: string[] = [];
    for (const [id, size] of [...(await sizesOf(this.shell, ids))].sort(([, a], [, b]) => a - b)) {
      if (size > Math.min(HUGE_FILE_BYTES, room * SHARE_OF_ROOM)) break;
      fitting.push(id);
      room -= size;
    }
    return fitting;
  }
}

function lineOf({ tree, base, tips = [] }: Snapshot): string {
  return [tree, base, ...tips].join(' ').trim();
}

export function within(prefix: string, changes: TreeChange[]): TreeChange[] {
  const start = encoded(prefix);
  return changes.filter(({ path }) => path.startsWith(start));
}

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

/** Version 0.1 kept them under refs. */
export async function eraseSnapshots({
  workspace: { shell, commonDir },
  conversation,
}: Place): Promise<void> {
  await shell.sh`rm -rf ${keptFolder(commonDir, conversation)}`;
  const refs = await shell.git('for-each-ref', '--format=delete %(refname)', `refs/decklog/${conversation}`);
  await shell.feed(linesOf(refs), 'update-ref', '--stdin');
}

export async function presentFiles(place: Place, { objects, snapshots }: SnapshotStore): Promise<Snapshot> {
  const { worktree, leftOut } = place;
  const checkout = await checkoutOf(place);
  await objects.add(objectsOf(checkout));
  const shell = objects.shellOf(checkout);
  const previous = snapshots.at(-1);
  const { base, tips } = worktree
    ? { base: await mergeBase(shell, checkout.gitDir, await worktree.targets()) }
    : await sharedBase(shell, checkout.gitDir, previous);
  let tree = await writeTree(checkout, objects, leftOut, worktree !== null);
  if (previous) tree = await carryForward(shell, checkout.top, { previous: previous.tree, tree, base });
  return { tree, base, tips };
}

/** All of a worktree is its agent's, even where the workspace is only a part of the repository. */
export function prefixOf({ workspace, worktree }: Place): string {
  return worktree ? '' : workspace.prefix;
}

export async function checkoutOf({ workspace, worktree }: Place): Promise<Repository> {
  return (await worktree?.open()) ?? workspace;
}
