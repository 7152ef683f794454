import type { Stats } from 'node:fs';
import { lstat } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { DecklogError } from '../../contracts/index.js';
import { isInside } from '../paths.js';
import { decoded, encoded, recordsOf, type GitShell } from './git-shell.js';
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
export const STATUS = ['status', '-z', '--no-renames', '--untracked-files=all', '--ignore-submodules=dirty'];
const CONFLICT = /^(U|.U|AA|DD)/;
const UPDATE = ['update-index', '-z'];

/**
 * Writes the files under a repository's prefix as a tree among the scratch objects, and gives the tree's id.
 * The folders to leave out are physical paths.
 */
export async function writeTree(
  repository: Repository,
  objects: ScratchObjects,
  leftOut: string[],
): Promise<string> {
  const { top, format } = repository;
  const { index, submodules } = await copyIndex(repository, objects.shellOf(repository));
  const excluded = leftOut
    .filter((folder) => folder !== top && isInside(top, folder))
    .map((folder) => relative(top, folder));
  const { present, deleted } = await changedPaths(index, repository.prefix, excluded);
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

  await index.feed(deleted, ...UPDATE, '--force-remove', '--stdin');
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

/** A shell with a copy of the index, in which no file is marked to be overlooked. */
export async function copyIndex(
  { gitDir, prefix }: Repository,
  shell: GitShell,
): Promise<{ index: GitShell; submodules: string[] }> {
  const [original, copy] = [join(gitDir, 'index'), shell.scratchPath()];
  // The copy keeps its time, by which git knows the entries that it must not trust.
  await shell.sh`[ ! -e ${original} ] || cp -p ${original} ${copy}`;
  const index = shell.with({ GIT_INDEX_FILE: copy });
  const listed = recordsOf(await index.git('ls-files', '-z', '-v', '--stage', '--', under(prefix)));
  const pathsWith = (pattern: RegExp): string[] =>
    listed.filter((record) => pattern.test(record)).map(pathIn);
  await index.feed(pathsWith(/^[hs]/), ...UPDATE, '--no-assume-unchanged', '--stdin');
  const skipped = pathsWith(/^[Ss]/);
  // In a sparse checkout git itself drops the mark from each file that is there.
  if (skipped.length > 0 && (await index.ask('config', '--bool', 'core.sparseCheckout')) !== 'true')
    await index.feed(skipped, ...UPDATE, '--no-skip-worktree', '--stdin');
  return { index, submodules: pathsWith(/^. 160000/) };
}

export async function changedPaths(
  index: GitShell,
  prefix: string,
  excluded: string[],
): Promise<{ present: string[]; deleted: string[] }> {
  const pathspecs = (magic: string): string[] => excluded.map((folder) => `:(top,literal${magic})${folder}`);
  if (excluded.length > 0)
    await index.git('rm', '-rfq', '--cached', '--ignore-unmatch', '--', ...pathspecs(''));
  const scope = ['--', under(prefix), ...pathspecs(',exclude')];
  const present = new Set<string>();
  // No tree can be written while a conflict is open anywhere. Those under the prefix are added again.
  const deleted = prefix ? recordsOf(await index.git('ls-files', '-z', '--unmerged')).map(pathIn) : [];
  for (const record of recordsOf(await index.git(...STATUS, ...scope))) {
    // A name that ends in a slash is another repository.
    const path = record.slice(3).replace(/\/$/, '');
    if (CONFLICT.test(record) || /^.[^ D]/.test(record)) present.add(path);
    else if (record[1] === 'D') deleted.push(path);
  }
  if (present.size > MAX_FILES) throw tooMuch(MAX_FILES.toLocaleString('en'));
  return { present: [...present], deleted };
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
