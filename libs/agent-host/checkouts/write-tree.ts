import type { Stats } from 'node:fs';
import { lstat } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { DecklogError } from '../../contracts/index.js';
import { isInside } from '../paths.js';
import { decoded, encoded, gitCommand, quote, recordsOf, type GitShell } from './git-shell.js';
import { innerRepositoryAt, objectsOf, type Repository, type ScratchObjects } from './repository.js';
import {
  changedEntries,
  foldersAbove,
  GITLINK,
  HUGE_FILE_BYTES,
  SET_ENTRIES,
  standIn,
  standsInFor,
  treeWith,
  type Entry,
} from './trees.js';

const MAX_FILES = 10_000;
const MAX_BYTES = 200 * 1024 * 1024;
/** It does not look into submodules, where git would obey their settings. */
const COMPARE = ['status', '-z', '--no-renames', '--ignore-submodules=dirty'];
export const STATUS = [...COMPARE, '--untracked-files=all'];
const CONFLICT = /^(U|.U|AA|DD)/;
const UPDATE = ['update-index', '-z'];
const REMOVE = [...UPDATE, '--force-remove', '--stdin'];

/**
 * Writes the files under a repository's prefix as a tree among the scratch objects, and gives the tree's id.
 * The folders to leave out are physical paths.
 */
export async function writeTree(
  repository: Repository,
  objects: ScratchObjects,
  leftOut: string[],
  isWorktree = false,
): Promise<string> {
  const { top, format, prefix } = repository;
  const excluded = leftOut
    .filter((folder) => folder !== top && isInside(top, folder))
    .map((folder) => relative(top, folder));
  const began = repository.shell.scratchPath();
  if (isWorktree) await repository.shell.sh`: > ${began}`;
  const scan = await scanFiles(repository, objects.shellOf(repository), excluded);
  // Git reads anew each file that is as young as the index, which after a checkout is thousands. These were unchanged.
  if (isWorktree && scan.changed.every((record) => record[1] === ' '))
    await repository.shell.sh`touch -ch -r ${began} ${join(repository.gitDir, 'index')} || :`;
  const { index, submodules } = scan;
  const { present, deleted } = changedPaths(scan);
  const inExcluded = excluded.map((folder) => `:(top,literal)${folder}`);
  if (excluded.length > 0) await index.feed(await listed(index, '--', ...inExcluded), ...REMOVE);
  // No tree can be written while a conflict is open anywhere. Those under the prefix are added again.
  if (prefix) await index.feed(await listed(index, '--unmerged'), ...REMOVE);

  const files = await Promise.all(present.map(async (path) => ({ path, stats: await statsOf(top, path) })));
  const small: string[] = [];
  const entries: string[] = [];
  let bytes = 0;
  for (const { path, stats } of files) {
    if (stats?.isFile() && stats.size > HUGE_FILE_BYTES) {
      entries.push(`${GITLINK} ${hugeEntry(stats, format === 'sha256' ? 64 : 40).id}\t${path}`);
    } else if (stats?.isFile() || stats?.isSymbolicLink()) {
      small.push(path);
      bytes += stats.size;
    } else {
      deleted.push(path);
    }
  }
  if (bytes > MAX_BYTES) throw tooMuch(`${MAX_BYTES / 2 ** 20} MiB of`);

  const folders = files.filter(({ stats }) => stats?.isDirectory()).map(({ path }) => path);
  for (const path of new Set([...folders, ...submodules])) {
    const inner = await innerRepositoryAt(repository.shell, join(top, decoded(path)));
    if (inner?.format !== format) continue;
    await objects.add(objectsOf(inner));
    const tree = await writeTree(inner, objects, leftOut);
    const head = submodules.includes(path) ? await inner.shell.commitOf('HEAD') : null;
    if (head && (await changedEntries(index, head, tree)).length === 0)
      entries.push(`${GITLINK} ${head}\t${path}`);
    else
      for (const record of recordsOf(await index.git('ls-tree', '-r', '-z', tree)))
        entries.push(record.replace('\t', () => `\t${path}/`));
  }

  await index.feed(deleted, ...REMOVE);
  await index.feed(small, ...UPDATE, '--add', '--remove', '--replace', '--stdin');
  await index.feed(entries, ...SET_ENTRIES);
  return index.git('write-tree', '--missing-ok');
}

/**
 * Git's view of a file can change while the file does not: it is ignored now, or it is huge and has been added.
 * This gives the tree with such files as they were. One that the base commit has is really gone from the branch.
 */
export async function carryForward(
  shell: GitShell,
  top: string,
  { previous, tree, base }: { previous: string; tree: string; base: string | null },
): Promise<string> {
  const changes = await changedEntries(shell, previous, tree);
  const added = new Set(changes.filter(({ before }) => !before).map(({ path }) => path));
  const isBelowAdded = (path: string): boolean => foldersAbove(path).some((folder) => added.has(folder));
  const carried = new Map<string, Entry>();
  for (const { path, before, after } of changes) {
    if (!before || (after ? standsInFor(before.id) !== 'huge' : isBelowAdded(path))) continue;
    const stats = await statsOf(top, path);
    if (!stats || stats.isDirectory()) continue;
    if (!after) carried.set(path, standIn('ignored', '', tree.length));
    else if (hugeEntry(stats, tree.length).id === before.id) carried.set(path, before);
  }
  if (carried.size > 0 && base)
    for (const { path, after } of await changedEntries(shell, base, tree)) if (!after) carried.delete(path);
  return carried.size > 0 ? treeWith(shell, tree, [...carried]) : tree;
}

/** How the files differ from the index. The paths are in bytes. */
interface Scan {
  /** A shell with a copy of the index, in which no file is marked to be overlooked. */
  index: GitShell;
  submodules: string[];
  /** The records of `git status`, less those of untracked files. */
  changed: string[];
  untracked: string[];
}

export async function scanFiles(
  { gitDir, prefix }: Repository,
  shell: GitShell,
  excluded: string[] = [],
): Promise<Scan> {
  const [original, copy, listing] = [join(gitDir, 'index'), shell.scratchPath(), quote(shell.scratchPath())];
  // The copy keeps its time, by which git knows the entries that it must not trust.
  await shell.sh`[ ! -e ${original} ] || cp -p ${original} ${copy}`;
  const index = shell.with({ GIT_INDEX_FILE: copy });
  const scope = ['--', under(prefix), ...excluded.map((folder) => `:(top,literal,exclude)${folder}`)];
  const compare = gitCommand(...COMPARE, '--untracked-files=no', ...scope);
  const list = gitCommand('ls-files', '-z', '-v', '--stage', '--others', '--exclude-standard', ...scope);
  // One looks at each file and the other reads each folder. Plain tracked files, which are nearly all, need no mention.
  const [compared = '', unusual = ''] = await index.both(
    compare,
    `${list} > ${listing} && { grep --text --null-data -v '^H 1[02]0' ${listing} || [ $? = 1 ]; }`,
  );
  const records = recordsOf(unusual);
  const pathsWith = (pattern: RegExp): string[] =>
    records.filter((record) => pattern.test(record)).map(pathIn);

  const assumed = pathsWith(/^[hs]/);
  await index.feed(assumed, ...UPDATE, '--no-assume-unchanged', '--stdin');
  let skipped = pathsWith(/^[Ss]/);
  // In a sparse checkout git itself drops the mark from each file that is there.
  if (skipped.length > 0 && (await index.ask('config', '--bool', 'core.sparseCheckout')) === 'true')
    skipped = [];
  await index.feed(skipped, ...UPDATE, '--no-skip-worktree', '--stdin');
  return {
    index,
    submodules: pathsWith(/^[^?] 160000/),
    changed: recordsOf(assumed.length + skipped.length > 0 ? await index.must(compare) : compared),
    // A name that ends in a slash is another repository.
    untracked: records.flatMap((record) => (record[0] === '?' ? record.slice(2).replace(/\/$/, '') : [])),
  };
}

export function changedPaths({ changed, untracked }: Scan): { present: string[]; deleted: string[] } {
  const [present, deleted] = [new Set(untracked), [] as string[]];
  for (const record of changed)
    if (CONFLICT.test(record) || /^.[^ D]/.test(record)) present.add(record.slice(3));
    else if (record[1] === 'D') deleted.push(record.slice(3));
  if (present.size > MAX_FILES) throw tooMuch(MAX_FILES.toLocaleString('en'));
  return { present: [...present], deleted };
}

async function listed(index: GitShell, ...args: string[]): Promise<string[]> {
  return recordsOf(await index.git('ls-files', '-z', '--stage', ...args)).map(pathIn);
}

function pathIn(record: string): string {
  return record.slice(record.indexOf('\t') + 1);
}

function under(prefix: string): string {
  return prefix ? `:(literal)${prefix}` : '.';
}

export function statsOf(top: string, path: string): Promise<Stats | null> {
  return lstat(Buffer.from(`${encoded(top)}/${path}`, 'latin1')).catch(() => null);
}

/** Its size and time tell whether it has changed, since to read it could take minutes. */
function hugeEntry({ size, mtimeMs }: Stats, idLength: number): Entry {
  const hex = (value: number): string => Math.abs(Math.trunc(value)).toString(16).padStart(12, '0');
  return standIn('huge', hex(size) + hex(mtimeMs), idLength);
}

function tooMuch(amount: string): DecklogError {
  const remedy = 'Commit them, or list them in .gitignore.';
  return new DecklogError('too_large', `Over ${amount} files are untracked or uncommitted.`, remedy);
}
