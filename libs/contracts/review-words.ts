// Apart from the schemas, so that the command and the cockpit can use these without loading TypeBox.

export const NOT_COPIED = 'These were not copied to the fork:';

/** Why an undo or a fork did not write a file. */
export const WHY_LEFT = {
  edited: 'someone has changed it since',
  'cut-off': 'its turn has no closing snapshot, so the change may be a later one',
  merged: "it came with others' commits",
  ignored: 'git ignores it, or did before',
  uncovers: 'files that it ignores could then be committed',
  huge: 'it is over 1 MiB',
  'not-kept': 'no snapshot holds its content',
  repository: 'it is a repository of its own',
  'in-the-way': 'something else is in its place',
  failed: 'it could not be written',
} as const;

export const FILE_STATES = ['uncommitted', 'committed', 'landed', 'gone'] as const;

interface Leftovers {
  left: { path: string; why: keyof typeof WHY_LEFT }[];
  unlisted: number;
}

interface Standing {
  files: { state?: (typeof FILE_STATES)[number] }[];
  standing?: { base: string | null; behind: number | null };
}

/** A line for each of the first few. */
export function leftInWords({ left, unlisted }: Leftovers, most = left.length): string[] {
  const more = unlisted + Math.max(left.length - most, 0);
  return [
    ...left.slice(0, most).map(({ path, why }) => `${JSON.stringify(path)}: ${WHY_LEFT[why]}.`),
    ...(more > 0 ? [`And ${more} more.`] : []),
  ];
}

/** Such as "2 uncommitted, 1 committed. 3 commits behind main." */
export function standingInWords({ files, standing }: Standing): string {
  if (!standing) return '';
  const { base, behind } = standing;
  const counts = FILE_STATES.flatMap((state) => {
    const { length } = files.filter((file) => file.state === state);
    return length === 0 ? [] : `${length} ${state}`;
  });
  const lag = behind === 0 ? 'Up to date with' : `${behind} commit${behind === 1 ? '' : 's'} behind`;
  return [counts.length > 0 && `${counts.join(', ')}.`, behind !== null && `${lag} ${base ?? 'its base'}.`]
    .filter(Boolean)
    .join(' ');
}
