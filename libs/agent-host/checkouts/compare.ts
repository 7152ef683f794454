import { isUtf8 } from 'node:buffer';
import type { ChangesAnswer, FileChange } from '../../contracts/index.js';
import type { SecretMask } from '../observations/secret-mask.js';
import { hasProtectedName } from '../policy/judge.js';
import { decoded, gitCommand, recordsOf, type GitShell } from './git-shell.js';
import {
  blobsOf,
  GITLINK,
  HUGE_FILE_BYTES,
  sizesOf,
  standIn,
  standsInFor,
  treeWith,
  type Entry,
  type TreeChange,
} from './trees.js';

const MAX_DIFF_BYTES = 4 * 1024 * 1024;
const MAX_LISTED_FILES = 2000;
const STATUSES: Record<string, FileChange['status']> = { A: 'added', D: 'deleted', R: 'renamed' };
/** Git follows a hunk's numbers with a line that it cuts short, where part of a secret would escape a mask. */
const HUNK_HEADING = /(\n@@ [-+,\d ]+ @@)[^\n]*/g;

/** Its paths are in bytes. */
interface Listed extends Pick<FileChange, 'path' | 'oldPath' | 'status'> {
  objects: string[];
  modes: string[];
  /** Among all that changed. */
  index: number;
}

/** Words the changes as a patch for each file. With `binary`, the files that are not text get one patch between them. */
export async function describeChanges(
  shell: GitShell,
  all: TreeChange[],
  binary: boolean,
  mask: SecretMask,
  extrasOf: (entry: Listed) => Partial<FileChange>,
): Promise<ChangesAnswer> {
  const sizes = await sizesOf(shell, blobsOf(all));
  const changes = all.flatMap((change) => asReadable(change, sizes));
  const diff = await differOf(shell, changes);
  const entries = listOf(await shell.git(...diff('-M', '-z', '--raw')));
  const isProtected = ({ path, oldPath }: Listed): boolean => hasProtectedName(`${path}/${oldPath ?? ''}`);
  // No number of other changes may push a protected one off the list.
  const listed = [...entries.filter(isProtected), ...entries.filter((entry) => !isProtected(entry))]
    .slice(0, MAX_LISTED_FILES)
    .sort((one, other) => one.index - other.index);
  const patches = patchesOf(
    await shell.must(`${gitCommand(...diff('-M', '-p'))} | head -c ${MAX_DIFF_BYTES}`),
  );

  const files = listed.map((entry): FileChange => {
    const { path, oldPath, status, objects, index } = entry;
    const bytes = patches[index] ?? '';
    const omitted = whyUnread(objects, sizes) ?? whyOmitted(bytes);
    const text = omitted ? null : decoded(bytes.replace(HUNK_HEADING, '$1'));
    const patch = text && mask.text(text);
    return {
      path: mask.text(decoded(path)),
      oldPath: oldPath && mask.text(decoded(oldPath)),
      status,
      patch,
      omitted,
      ...(patch !== text && { masked: true }),
      ...(isProtected(entry) && { protected: true }),
      ...extrasOf(entry),
    };
  });
  const paths = new Set(
    listed.flatMap(({ path, oldPath }, index) => (files[index]?.omitted === 'binary' ? [path, oldPath] : [])),
  );
  const binaries = changes.filter(({ path }) => binary && paths.has(path));
  const binaryPatch = binaries.length > 0 ? await binaryPatchOf(shell, binaries, sizes, mask) : null;
  return { files, unlistedFiles: entries.length - listed.length, ...(binaryPatch && { binaryPatch }) };
}

/** Git stops at a file whose content is missing, so that gets a stand-in. One that is only ignored now has not changed. */
function asReadable({ path, before, after }: TreeChange, sizes: Map<string, number>): TreeChange[] {
  const readable = (entry: Entry | null): Entry | null => {
    if (!entry || standsInFor(entry.id) === 'ignored') return null;
    if (entry.mode === GITLINK || sizes.has(entry.id)) return entry;
    return standIn('not-kept', entry.mode + entry.id, entry.id.length);
  };
  return standsInFor(after?.id) === 'ignored'
    ? []
    : [{ path, before: readable(before), after: readable(after) }];
}

/** Gives the arguments of a diff of these changes alone. */
async function differOf(shell: GitShell, changes: TreeChange[]): Promise<(...format: string[]) => string[]> {
  const trees: string[] = [];
  for (const side of ['before', 'after'] as const) {
    const entries = changes
      .filter((change) => change[side])
      .map((change) => [change.path, change[side]] as const);
    trees.push(await treeWith(shell, null, entries));
  }
  return (...format) => [
    ...['-c', `core.bigFileThreshold=${HUGE_FILE_BYTES}`, 'diff-tree', '-r', ...format],
    ...['--no-ext-diff', '--no-textconv', '--ignore-submodules=none', ...trees, '--'],
  ];
}

/** It is compressed, where no mask could find a secret. So there is none if any of the files holds one. */
async function binaryPatchOf(
  shell: GitShell,
  changes: TreeChange[],
  sizes: Map<string, number>,
  mask: SecretMask,
): Promise<string | null> {
  const ids = blobsOf(changes);
  if (ids.reduce((sum, id) => sum + (sizes.get(id) ?? 0), 0) > MAX_DIFF_BYTES) return null;
  const diff = await differOf(shell, changes);
  // Only a repository's own attributes outrank all others, so an empty one is made to call every file binary.
  const gitDir = shell.scratchPath();
  const format = await shell.git('rev-parse', '--show-object-format');
  await shell.git('init', '--quiet', '--bare', '--template=', `--object-format=${format}`, gitDir);
  await shell.at(gitDir).must("mkdir info && echo '* -diff' > info/attributes");
  const patch = await shell.with({ GIT_DIR: gitDir }).must(gitCommand(...diff('--no-renames', '--binary')));
  // Without its zero bytes, UTF-16 reads as ASCII.
  const seen = decoded(patch + (await shell.feed(ids, 'cat-file', '--batch'))).replaceAll('\0', '');
  return mask.text(seen) === seen && whyOmitted(patch) === null ? decoded(patch) : null;
}

function listOf(raw: string): Listed[] {
  const records = recordsOf(raw).reverse();
  const next = (): string => records.pop() ?? '';
  const entries: Listed[] = [];
  while (records.length > 0) {
    const [oldMode = '', mode = '', before = '', after = '', letter = ''] = next().split(' ');
    const status = STATUSES[letter.charAt(0)] ?? 'modified';
    const oldPath = status === 'renamed' ? next() : null;
    entries.push({
      path: next(),
      oldPath,
      status,
      objects: [before, after],
      modes: [oldMode, mode],
      index: entries.length,
    });
  }
  return entries;
}

/** One for each entry, as far as the output goes. A file whose type has changed has two parts under one heading. */
function patchesOf(output: string): string[] {
  const patches: string[] = [];
  let lastHeading: string | undefined;
  for (const part of output.split(/(?<=\n)(?=diff --git )/)) {
    const [heading] = part.split('\n', 1);
    patches.push(heading === lastHeading ? `${patches.pop() ?? ''}${part}` : part);
    lastHeading = heading;
  }
  return output.length < MAX_DIFF_BYTES ? patches : patches.slice(0, -1);
}

/** A huge file that only has a new name or mode needs no reading. */
function whyUnread(objects: string[], sizes: Map<string, number>): FileChange['omitted'] {
  const kinds = objects.map(standsInFor);
  const isHuge = objects[0] !== objects[1] && objects.some((id) => (sizes.get(id) ?? 0) > HUGE_FILE_BYTES);
  if (isHuge || kinds.includes('huge')) return 'huge';
  return kinds.includes('not-kept') ? 'not-kept' : null;
}

/** Text in another encoding counts as binary: decoded, its patch would write other bytes than the agent did. */
function whyOmitted(bytes: string): FileChange['omitted'] {
  if (bytes === '') return 'diff-full';
  const isText = !/\nBinary files |\0/.test(bytes) && isUtf8(Buffer.from(bytes, 'latin1'));
  return isText ? null : 'binary';
}
