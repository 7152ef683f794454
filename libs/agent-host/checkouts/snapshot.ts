import type { Stats } from 'node:fs';
import { lstat } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { DecklogError } from '../../contracts/index.js';
import { isInside } from '../paths.js';
import { decoded, encoded, quote, recordsOf, type GitShell } from './git-shell.js';
import { objectsOf, repositoryAt, type Repository, type ScratchObjects } from './repository.js';
import {
  changedEntries,
  GITLINK,
  HUGE_FILE_BYTES,
  setEntries,
  standIn,
  standsInFor,
  treeWith,
  type Entry,
} from './trees.js';

const MAX_FILES = 10_000;
const MAX_BYTES = 200 * 1024 * 1024;
const UPDATE = ['update-index', '-z'];

/**
 * Writes the files under a repository's prefix as a tree among the scratch objects, and gives the tree's id.
 * The folders to leave out are physical paths.
 */
export async function writeSnapshot(
  repository: Repository,
  objects: ScratchObjects,
  leftOut: string[],
): Promise<string> {
  const { top, format } = repository;
  const { index, submodules } = await copyIndex(repository, objects.shellOf(repository));
  const excluded = leftOut
    .filter((folder) => isInside(top, folder))
    .map((folder) => relative(top, folder))
    .filter(Boolean);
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

  const folders = new Set(files.filter(({ stats }) => stats?.isDirectory()).map(({ path }) => path));
  for (const path of new Set([...folders, ...submodules])) {
    const inner = await repositoryAt(repository.shell, join(top, decoded(path)));
    if (inner?.format !== format) continue;
    // Those of a clean submodule too, which may have had edits at the last snapshot.
    await objects.add(objectsOf(inner));
    if (!folders.has(path)) continue;
    const tree = await writeSnapshot(inner, objects, leftOut);
    const head = submodules.includes(path) ? await inner.shell.commitOf('HEAD') : null;
    if (head && (await changedEntries(index, head, tree)).length === 0)
      entries.push(`${GITLINK} ${head}\t${path}`);
    else
      for (const record of recordsOf(await index.git('ls-tree', '-r', '-z', tree)))
        entries.push(record.replace('\t', () => `\t${path}/`));
  }

  await index.feed(deleted, '\\0', ...UPDATE, '--force-remove', '--stdin');
  await index.feed(small, '\\0', ...UPDATE, '--add', '--remove', '--replace', '--stdin');
  await setEntries(index, entries);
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
  const isBelowAdded = (path: string): boolean =>
    [...path.matchAll(/\//g)].some(({ index }) => added.has(path.slice(0, index)));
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
  const [original, copy] = [quote(join(gitDir, 'index')), shell.scratchPath()];
  // The copy keeps its time, by which git knows the entries that it must not trust.
  await shell.must(`[ ! -e ${original} ] || cp -p ${original} ${quote(copy)}`);
  const index = shell.with({ GIT_INDEX_FILE: copy });
  const listed = recordsOf(await index.git('ls-files', '-z', '-v', '--stage', '--', under(prefix)));
  const pathsWith = (pattern: RegExp): string[] =>
    listed.filter((record) => pattern.test(record)).map((record) => record.slice(record.indexOf('\t') + 1));
  await index.feed(pathsWith(/^[hs]/), '\\0', ...UPDATE, '--no-assume-unchanged', '--stdin');
  const skipped = pathsWith(/^[Ss]/);
  // In a sparse checkout git itself drops the mark from each file that is there.
  if (skipped.length > 0 && (await index.ask('config', '--bool', 'core.sparseCheckout')) !== 'true')
    await index.feed(skipped, '\\0', ...UPDATE, '--no-skip-worktree', '--stdin');
  return { index, submodules: pathsWith(/^. 160000/) };
}

async function changedPaths(
  index: GitShell,
  prefix: string,
  excluded: string[],
): Promise<{ present: string[]; deleted: string[] }> {
  const pathspecs = (magic: string): string[] => excluded.map((folder) => `:(top,literal${magic})${folder}`);
  if (excluded.length > 0)
    await index.git('rm', '-rfq', '--cached', '--ignore-unmatch', '--', ...pathspecs(''));
  // Afterwards a file that was only touched no longer counts as changed.
  await index.ask('update-index', '-q', '--unmerged', '--ignore-submodules', '--refresh');
  const tracked = recordsOf(await index.git('diff-files', '-z', '--name-status', '--ignore-submodules=none'));
  const others = [
    'ls-files',
    '-z',
    '-o',
    '--exclude-standard',
    '--',
    under(prefix),
    ...pathspecs(',exclude'),
  ];
  // A name that ends in a slash is another repository.
  const present = new Set(recordsOf(await index.git(...others)).map((path) => path.replace(/\/$/, '')));
  const deleted: string[] = [];
  const start = encoded(prefix);
  for (let at = 0; at < tracked.length; at += 2) {
    const [status, path = ''] = tracked.slice(at, at + 2);
    const isOurs = path.startsWith(start);
    // No tree can be written while a conflict is open anywhere.
    if (isOurs ? status === 'D' : status === 'U') deleted.push(path);
    else if (isOurs) present.add(path);
  }
  if (present.size > MAX_FILES) throw tooMuch(MAX_FILES.toLocaleString('en'));
  return { present: [...present], deleted };
}

function under(prefix: string): string {
  return prefix ? `:(literal)${prefix}` : '.';
}

function statsOf(top: string, path: string): Promise<Stats | null> {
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
