import type { Entry } from '../trees.js';
import { dirname } from 'node:path';
import { Restoration } from '../../../contracts/index.js';
import { SecretMask } from '../../observations/secret-mask.js';
import { decoded, encoded, gitCommand, linesOf, quoteBytes, recordsOf, type GitShell } from '../git-shell.js';
import type { Repository } from '../repository.js';
import { checkoutOf, prefixOf, SnapshotStore, takeSnapshot, type Place } from '../snapshots.js';
import {
  blobsOf,
  changedEntries,
  foldersAbove,
  GITLINK,
  HUGE_FILE_BYTES,
  sizesOf,
  standsInFor,
  treeWith,
  type TreeChange,
} from '../trees.js';
import { statsOf } from '../write-tree.js';

/** Files are written here first, so that each takes its place whole, in one rename. */
const STAGE = '.decklog-restoring';
const MAX_LIST_LENGTH = 32 * 1024;

/** By path in bytes. */
export type Left = Map<string, Restoration['left'][number]['why']>;

export interface Restored {
  /** The tree that it began from, with the changes that were made. */
  tree: string;
  count: number;
  left: Left;
}

/**
 * Makes those of the changes to the tree `from` that lose nothing, and names the others. A file that is
 * already as it should be counts as made, so after a crash it is simply run again.
 */
export async function restoreFiles(place: Place, from: string, wanted: TreeChange[]): Promise<Restored> {
  const left: Left = new Map();
  const checkout = await checkoutOf(place);
  const stage = `./${checkout.prefix}${STAGE}`;
  const dropStage = (): Promise<string> => checkout.shell.sh`rm -rf ${stage}`;
  await dropStage();
  const present = await takeSnapshot(place);
  // Opened afresh, it reads only what lasts.
  const store = await SnapshotStore.open(place.workspace, place.conversation);
  const sizes = await sizesOf(store.shell, blobsOf(wanted));
  const drift = await changedEntries(store.shell, from, present);
  const drifted = new Map(drift.map(({ path, after }) => [path, after]));
  const links = new Set(wanted.filter(isRepository).map(({ path }) => path));

  const [made, due]: [TreeChange[], TreeChange[]] = [[], []];
  for (const change of wanted) {
    const { path, before, after } = change;
    const repository = await repositoryAround(checkout, path, links);
    const unheld = whyUnheld(before, sizes) ?? whyUnheld(after, sizes);
    if (repository) left.set(repository, 'repository');
    else if (unheld) left.set(path, unheld);
    else if (!drifted.has(path)) due.push(change);
    else if (isSameEntry(drifted.get(path), after)) made.push(change);
    else left.set(path, 'edited');
  }

  const shell = await withIndex(
    store.objects.checkingOutIn(checkout),
    await treeAfter(store.shell, from, due),
  );
  for (const path of await spoiltByFilters(shell, due)) left.set(path, 'not-kept');
  const safe = due.filter(({ path }) => !left.has(path));
  await writeFiles({ ...checkout, shell }, stage, safe, left).finally(dropStage);
  made.push(...safe.filter(({ path }) => !left.has(path)));

  const tree = await treeAfter(store.shell, from, made);
  await store.keep({ base: null, ...store.snapshots.at(-1), tree }, prefixOf(place));
  return { tree, count: made.length, left };
}

export function reportOf({ count, left }: Restored, mask: SecretMask): Restoration {
  let length = 0;
  const listed = [...left]
    .map(([path, why]) => ({ path: mask.text(decoded(path)), why }))
    .filter((item) => (length += JSON.stringify(item).length) <= MAX_LIST_LENGTH);
  return { restored: count, left: listed, unlisted: left.size - listed.length };
}

export function isSameEntry(one: Entry | null | undefined, other: Entry | null): boolean {
  return one?.id === other?.id && one?.mode === other?.mode;
}

/** Git takes a file's attributes from the index when it checks that file out. */
export async function withIndex(shell: GitShell, tree: string): Promise<GitShell> {
  const index = shell.with({ GIT_INDEX_FILE: shell.scratchPath() });
  await index.git('-c', 'index.sparse=false', 'read-tree', tree);
  return index;
}

function treeAfter(shell: GitShell, tree: string, changes: TreeChange[]): Promise<string> {
  return treeWith(
    shell,
    tree,
    changes.map(({ path, after }) => [path, after]),
  );
}

function isRepository({ before, after }: TreeChange): boolean {
  return [before, after].some((entry) => entry?.mode === GITLINK && !standsInFor(entry.id));
}

async function repositoryAround(
  { top }: Repository,
  path: string,
  links: Set<string>,
): Promise<string | undefined> {
  for (const folder of foldersAbove(path)) {
    if (links.has(folder)) return folder;
    if (!(await statsOf(top, folder))?.isDirectory()) break;
    if (await statsOf(top, `${folder}/.git`)) return folder;
  }
  return links.has(path) ? path : undefined;
}

function whyUnheld(entry: Entry | null, sizes: Map<string, number>): ReturnType<typeof standsInFor> {
  if (!entry) return undefined;
  const size = sizes.get(entry.id);
  if (size === undefined) return standsInFor(entry.id) ?? 'not-kept';
  return size > HUGE_FILE_BYTES ? 'huge' : undefined;
}

/** A snapshot holds what a filter made of a file. That may be only a pointer, or a notebook without its outputs. */
async function spoiltByFilters(shell: GitShell, changes: TreeChange[]): Promise<string[]> {
  const paths = changes.map(({ path }) => path);
  const found = recordsOf(await shell.feed(paths, 'check-attr', '-z', '--stdin', 'filter'));
  const tests = changes.flatMap(({ path, before, after }, index) => {
    if (['unspecified', 'unset'].includes(found[index * 3 + 2] ?? '')) return [];
    const contentOf = ({ id }: Entry): string =>
      `${gitCommand('cat-file', '--filters')} --path=${quoteBytes(path)} ${id}`;
    const holds = isFile(before) ? `${contentOf(before)} | cmp -s - ${wordFor(path)}` : ':';
    return `${holds} && ${isFile(after) ? `${contentOf(after)} > /dev/null` : ':'} || echo ${index}`;
  });
  return linesOf(await shell.must([...tests, ':'].join('\n'))).map((index) => paths[Number(index)] ?? '');
}

async function writeFiles(
  { shell, top, prefix }: Repository,
  stage: string,
  changes: TreeChange[],
  left: Left,
): Promise<void> {
  const staged = (path: string): string => `${encoded(stage)}/${path}`;
  // What a step fails to do is found afterwards, file by file.
  const attempt = (steps: string[]): Promise<string> => shell.must([...steps, ':'].join('\n'));
  const written = changes.filter(({ after }) => after);
  const paths = written.map(({ path }) => path);
  await shell.feed(paths, 'checkout-index', `--prefix=${stage.slice(2)}/`, '-z', '--stdin');

  const deleted: string[] = [];
  for (const { path, after } of changes)
    if (!after && (await isReachable(top, path))) deleted.push(path);
    else if (!after) left.set(path, 'in-the-way');
  const needed = new Set([encoded(prefix), ...paths].flatMap(foldersAbove));
  const emptied = [...new Set(deleted.flatMap(foldersAbove))].filter((folder) => !needed.has(folder));
  await attempt([
    `rm -f ${deleted.map(wordFor).join(' ')}`,
    `rmdir ${emptied.sort().reverse().map(wordFor).join(' ')}`,
  ]);
  for (const path of deleted) if (await statsOf(top, path)) left.set(path, 'failed');

  const modes: string[] = [];
  const moves = new Map<string, string[]>();
  for (const { path, before, after } of written) {
    const there = await statsOf(top, path);
    if (!(await isReachable(top, path)) || (there && (!before || there.isDirectory()))) {
      left.set(path, 'in-the-way');
      continue;
    }
    // Git knows only whether a file may be run, and a private one must stay private.
    if (there?.isFile() && isFile(after)) {
      const runs = after.mode === '100755' ? (there.mode & 0o444) >> 2 : 0;
      const mode = before?.mode === after.mode ? there.mode & 0o777 : (there.mode & 0o666) | runs;
      if (mode !== ((await statsOf(top, staged(path)))?.mode ?? 0) % 0o1000)
        modes.push(`chmod ${mode.toString(8)} ${wordFor(staged(path))}`);
    }
    const folder = wordFor(`${dirname(path)}/`);
    moves
      .set(folder, moves.get(folder) ?? [])
      .get(folder)
      ?.push(wordFor(staged(path)));
  }
  await attempt([
    ...modes,
    ...[...moves].map(([folder, files]) => `mkdir -p ${folder} && mv -f ${files.join(' ')} ${folder}`),
  ]);
  for (const path of paths)
    if (!left.has(path) && (await statsOf(top, staged(path)))) left.set(path, 'failed');
}

/** False if a link or a file stands where a folder above it should be. */
async function isReachable(top: string, path: string): Promise<boolean> {
  for (const folder of foldersAbove(path))
    if ((await statsOf(top, folder))?.isDirectory() === false) return false;
  return true;
}

function isFile(entry: Entry | null): entry is Entry {
  return entry?.mode.startsWith('100') === true;
}

function wordFor(path: string): string {
  return quoteBytes(`./${path}`);
}
