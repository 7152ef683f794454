import { isUtf8 } from 'node:buffer';
import { DecklogError, type Changes, type FileChange } from '../../contracts/index.js';
import type { SecretMask } from '../observations/secret-mask.js';
import { decoded, gitCommand, recordsOf, type GitShell } from './git-shell.js';
import { HUGE_FILE_BYTES, isStandIn } from './snapshot.js';

const MAX_DIFF_BYTES = 4 * 1024 * 1024;
const MAX_LISTED_FILES = 2000;
const STATUSES: Record<string, FileChange['status']> = { A: 'added', D: 'deleted', R: 'renamed' };
/** Git follows a hunk's numbers with a line that it cuts short, where part of a secret would escape a mask. */
const HUNK_HEADING = /(\n@@ [-+,\d ]+ @@)[^\n]*/g;

interface Entry extends Pick<FileChange, 'path' | 'oldPath' | 'status'> {
  objects: string[];
}

/** What changed between two trees under a pathspec, by file. */
export async function compareTrees(
  shell: GitShell,
  { from, to, pathspec }: { from: string; to: string; pathspec: string },
  mask: SecretMask,
): Promise<Changes> {
  if ((await shell.feed([from, to], '\\n', 'cat-file', '--batch-check')).includes('missing'))
    throw new DecklogError(
      'not_found',
      'The snapshots of this conversation are no longer in the repository.',
    );
  const diff = (...format: string[]): string[] => [
    ...['-c', `core.bigFileThreshold=${HUGE_FILE_BYTES}`, 'diff-tree', '-r', '-M', ...format],
    ...['--ignore-submodules=none', from, to, '--', pathspec],
  ];
  const entries = entriesOf(await shell.git(...diff('-z', '--raw')));
  const listed = entries.slice(0, MAX_LISTED_FILES);
  const huge = await hugeAmong(shell, listed);
  const patch = gitCommand(...diff('-p', '--no-ext-diff', '--no-textconv'));
  const patches = patchesOf(await shell.must(`${patch} | head -c ${MAX_DIFF_BYTES}`));

  const files = listed.map(({ path, oldPath, status, objects }, index): FileChange => {
    const bytes = patches[index] ?? '';
    const omitted = objects.some((id) => huge.has(id)) ? 'huge' : whyOmitted(bytes);
    return {
      path: mask.text(path),
      oldPath: oldPath && mask.text(oldPath),
      status,
      patch: omitted ? null : mask.text(decoded(bytes.replace(HUNK_HEADING, '$1'))),
      omitted,
    };
  });
  return { files, unlistedFiles: entries.length - listed.length };
}

function entriesOf(raw: string): Entry[] {
  const records = recordsOf(raw).reverse();
  const next = (): string => decoded(records.pop() ?? '');
  const entries: Entry[] = [];
  while (records.length > 0) {
    const [, , before = '', after = '', letter = ''] = next().split(' ');
    const status = STATUSES[letter.charAt(0)] ?? 'modified';
    const oldPath = status === 'renamed' ? next() : null;
    entries.push({ path: next(), oldPath, status, objects: [before, after] });
  }
  return entries;
}

async function hugeAmong(shell: GitShell, entries: Entry[]): Promise<Set<string>> {
  const ids = entries.flatMap(({ objects }) => objects);
  const sizes = (await shell.feed(ids, '\\n', 'cat-file', '--batch-check=%(objectsize)')).split('\n');
  return new Set(ids.filter((id, index) => isStandIn(id) || Number(sizes[index]) > HUGE_FILE_BYTES));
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

/** Text in another encoding counts as binary: decoded, its patch would write other bytes than the agent did. */
function whyOmitted(bytes: string): FileChange['omitted'] {
  if (bytes === '') return 'diff-full';
  const isText = !/\nBinary files |\0/.test(bytes) && isUtf8(Buffer.from(bytes, 'latin1'));
  return isText ? null : 'binary';
}
