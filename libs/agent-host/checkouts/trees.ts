import { decoded, linesOf, recordsOf, type GitShell } from './git-shell.js';

export const GITLINK = '160000';
export const HUGE_FILE_BYTES = 1024 * 1024;
/** Takes records in the form that `git ls-tree` prints. */
export const SET_ENTRIES = ['update-index', '-z', '--add', '--replace', '--index-info'];

/** A file with no content in a tree is entered as a submodule would be, which needs no object. Its id says why. */
const STAND_INS = {
  huge: 'dec0106000000000',
  'not-kept': 'dec0106111111111',
  /** It was in an earlier snapshot and is still there, but git now ignores it. */
  ignored: 'dec0106fffffffff',
} as const;
type StandIn = keyof typeof STAND_INS;

export interface Entry {
  mode: string;
  id: string;
}

export interface TreeChange {
  /** In bytes, from the top. */
  path: string;
  before: Entry | null;
  after: Entry | null;
}

export function standIn(kind: StandIn, hex: string, idLength: number): Entry {
  return { mode: GITLINK, id: (STAND_INS[kind] + hex).padEnd(idLength, '0').slice(0, idLength) };
}

export function standsInFor(id: string | undefined): StandIn | undefined {
  return (Object.keys(STAND_INS) as StandIn[]).find((kind) => id?.startsWith(STAND_INS[kind]));
}

/** Entry by entry, with no renames. It reads trees alone, so files' contents may be missing. */
export async function changedEntries(shell: GitShell, from: string, to: string): Promise<TreeChange[]> {
  if (from === to) return [];
  const flags = ['-r', '-z', '--raw', '--no-renames', '--ignore-submodules=none'];
  const records = recordsOf(await shell.git('diff-tree', ...flags, from, to, '--'));
  const entry = (mode: string, id: string): Entry | null => (mode === '000000' ? null : { mode, id });
  const changes: TreeChange[] = [];
  for (let at = 0; at < records.length; at += 2) {
    const [oldMode = '', mode = '', oldId = '', id = ''] = records[at]?.slice(1).split(' ') ?? [];
    changes.push({ path: records[at + 1] ?? '', before: entry(oldMode, oldId), after: entry(mode, id) });
  }
  return changes;
}

/** The ids of the tree `to`, and of each folder in it that differs. */
export async function changedTrees(shell: GitShell, from: string, to: string): Promise<string[]> {
  const rows = await shell.git('diff-tree', '-r', '-t', '--raw', '--no-renames', from, to, '--');
  return [to, ...(rows.match(/(?<=^:\d+ 040000 \w+ )\w+/gm) ?? [])];
}

/**
 * A snapshot has a clean submodule as its commit, and an edited one as its files. Where one meets the other, the
 * files are compared with that commit's, which is listed in `opened`.
 */
export async function changedFiles(
  shell: GitShell,
  from: string,
  to: string,
  opened: string[] = [],
): Promise<TreeChange[]> {
  let changes = await changedEntries(shell, from, to);
  for (const { path, before, after } of changes) {
    const link = before && after ? null : (before ?? after);
    if (link?.mode !== GITLINK || standsInFor(link.id)) continue;
    const others = changes.filter((change) => !`${change.path}/`.startsWith(`${path}/`));
    if (others.length === changes.length - 1 || !(await shell.commitOf(link.id))) continue;
    opened.push(link.id);
    const files = `${before ? to : from}:${decoded(path)}`;
    const inner = await changedFiles(shell, before ? link.id : files, before ? files : link.id, opened);
    changes = [...others, ...inner.map((change) => ({ ...change, path: `${path}/${change.path}` }))];
  }
  return changes;
}

/** A tree that is another, or an empty one, with these entries set or, for null, removed. */
export async function treeWith(
  shell: GitShell,
  tree: string | null,
  entries: (readonly [path: string, entry: Entry | null])[],
): Promise<string> {
  const index = shell.with({ GIT_INDEX_FILE: shell.scratchPath() });
  if (tree) await index.git('-c', 'index.sparse=false', 'read-tree', tree);
  const removed = entries.flatMap(([path, entry]) => (entry ? [] : [path]));
  await index.feed(removed, 'update-index', '-z', '--force-remove', '--stdin');
  const records = entries.flatMap(([path, entry]) => (entry ? [`${entry.mode} ${entry.id}\t${path}`] : []));
  await index.feed(records, ...SET_ENTRIES);
  return index.git('write-tree', '--missing-ok');
}

export function blobsOf(changes: TreeChange[]): string[] {
  const entries = changes.flatMap(({ before, after }) => [before, after]);
  return entries.flatMap((entry) => (entry && entry.mode !== GITLINK ? [entry.id] : []));
}

/** The sizes of those of the objects that git has. */
export async function sizesOf(shell: GitShell, ids: string[]): Promise<Map<string, number>> {
  const format = '--batch-check=%(objectname) %(objectsize)';
  const rows = linesOf(await shell.feed([...new Set(ids)], 'cat-file', '--buffer', format));
  const present = rows.map((row) => row.split(' ')).filter(([, size]) => size !== 'missing');
  return new Map(present.map(([id = '', size]) => [id, Number(size)]));
}

/** From the top down. */
export function foldersAbove(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}

/** For each of the paths that git ignores, the list that says so. */
export async function listsIgnoring(shell: GitShell, paths: string[]): Promise<Map<string, string>> {
  const asked = paths.map((path) => `./${path}`);
  // It fails when none is ignored.
  const found = await shell.feed(asked, 'check-ignore', '-z', '-v', '--stdin').catch(() => '');
  const lists = new Map<string, string>();
  for (let records = recordsOf(found), at = 0; at < records.length; at += 4) {
    const [list = '', , pattern = '', path = ''] = records.slice(at, at + 4);
    if (!pattern.startsWith('!')) lists.set(path.slice(2), list);
  }
  return lists;
}
