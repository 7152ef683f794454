import type { Stats } from 'node:fs';
import { lstat } from 'node:fs/promises';
import { relative } from 'node:path';
import { DecklogError } from '../../contracts/index.js';
import { isInside } from '../config/folders.js';
import { decoded, gitCommand, recordsOf, type GitShell } from './git-shell.js';

export const HUGE_FILE_BYTES = 1024 * 1024;
const MAX_FILES = 10_000;
const MAX_BYTES = 200 * 1024 * 1024;

/** A huge file is entered as a submodule would be, which needs no object. Its id is this, its size and its time. */
const STAND_IN_PREFIX = 'dec0106000000000';

export function isStandIn(objectId: string): boolean {
  return objectId.startsWith(STAND_IN_PREFIX);
}

/**
 * Stores the files of the shell's folder as a git tree, through a copy of the index, and gives the tree's id.
 * The folders to leave out are physical paths.
 */
export async function writeSnapshot(shell: GitShell, leftOut: string[]): Promise<string> {
  const [format, ...rest] = (await shell.git('rev-parse', '--show-object-format', '--show-toplevel')).split(
    '\n',
  );
  const top = rest.join('\n');
  const prefix = await shell.git('rev-parse', '--show-prefix');
  // The copy keeps its time, by which git knows the entries that it must not trust.
  const index = `index=$(${gitCommand('rev-parse', '--git-path', 'index')})`;
  await shell.must(`${index} && { [ ! -e "$index" ] || cp -p "$index" "$HOME/index"; }`);
  shell.export('GIT_INDEX_FILE', '"$HOME/index"');

  const excluded = leftOut
    .filter((folder) => isInside(decoded(top), folder))
    .map((folder) => relative(decoded(top), folder))
    .filter(Boolean);
  const { present, deleted } = await changedPaths(shell, prefix, excluded);
  const files = await Promise.all(
    present.map(async (path) => ({
      path,
      stats: await lstat(Buffer.from(`${top}/${path}`, 'latin1')).catch(() => null),
    })),
  );
  const small: string[] = [];
  const standIns: string[] = [];
  let bytes = 0;
  for (const { path, stats } of files) {
    if (stats?.isFile() && stats.size > HUGE_FILE_BYTES) {
      standIns.push(`160000 ${standInId(stats, format === 'sha256' ? 64 : 40)}\t${path}`);
    } else {
      small.push(path);
      bytes += stats?.size ?? 0;
    }
  }
  if (bytes > MAX_BYTES) throw tooMuch(`${MAX_BYTES / 2 ** 20} MiB of`);

  const update = ['-C', '../'.repeat(prefix.split('/').length - 1), 'update-index', '-z'];
  await shell.feed(deleted, '\\0', ...update, '--force-remove', '--stdin');
  await shell.feed(small, '\\0', ...update, '--add', '--remove', '--replace', '--stdin');
  await shell.feed(standIns, '\\0', ...update, '--add', '--replace', '--index-info');
  return shell.git('write-tree');
}

/** A ref keeps a tree from `git gc`. It is no commit, so no log or list of branches shows it. */
export async function keepSnapshot(shell: GitShell, conversation: string, tree: string): Promise<void> {
  await shell.git('update-ref', `refs/decklog/${conversation}/${tree}`, tree);
}

async function changedPaths(
  shell: GitShell,
  prefix: string,
  excluded: string[],
): Promise<{ present: string[]; deleted: string[] }> {
  const pathspecs = (magic: string): string[] => excluded.map((folder) => `:(top,literal${magic})${folder}`);
  if (excluded.length > 0)
    await shell.git('rm', '-rfq', '--cached', '--ignore-unmatch', '--', ...pathspecs(''));
  // Afterwards a file that was only touched no longer counts as changed.
  await shell.ask('update-index', '-q', '--unmerged', '--refresh');
  const tracked = recordsOf(
    await shell.git('diff-files', '-z', '--name-status', '--ignore-submodules=dirty'),
  );
  const untracked = recordsOf(
    await shell.git(
      'ls-files',
      '-z',
      '--full-name',
      '-o',
      '--exclude-standard',
      '--',
      '.',
      ...pathspecs(',exclude'),
    ),
  );
  // A name that ends in a slash is another repository.
  const present = new Set(untracked.filter((path) => !path.endsWith('/')));
  const deleted: string[] = [];
  for (let at = 0; at < tracked.length; at += 2) {
    const [status, path = ''] = tracked.slice(at, at + 2);
    const isOurs = path.startsWith(prefix);
    // No tree can be written while a conflict is open anywhere.
    if (isOurs ? status === 'D' : status === 'U') deleted.push(path);
    else if (isOurs) present.add(path);
  }
  if (present.size > MAX_FILES) throw tooMuch(MAX_FILES.toLocaleString('en'));
  return { present: [...present], deleted };
}

function standInId({ size, mtimeMs }: Stats, length: number): string {
  const hex = (value: number): string => Math.abs(Math.trunc(value)).toString(16).padStart(12, '0');
  return (STAND_IN_PREFIX + hex(size) + hex(mtimeMs)).padEnd(length, '0').slice(0, length);
}

function tooMuch(amount: string): DecklogError {
  const remedy = 'Commit them, or list them in .gitignore.';
  return new DecklogError('too_large', `Over ${amount} files are untracked or uncommitted.`, remedy);
}
