import type { Diff, FileChange } from './checkouts.js';

export const DIFF_OMISSIONS: Record<NonNullable<FileChange['omitted']>, string> = {
  binary: 'it is binary, or not UTF-8',
  huge: 'it is over 1 MiB',
  'diff-full': 'the diff is over 4 MiB',
};

/** What is left out is named in lines at the top, which `git apply` and `patch` pass over. */
export function unifiedDiff({ files, unlistedFiles, missedTurns }: Diff): string {
  const notes = [
    ...(missedTurns > 0 ? [`This starts at turn ${missedTurns + 1}, the first with a snapshot.`] : []),
    ...files.flatMap(({ path, status, omitted }) =>
      omitted ? [`${JSON.stringify(path)} was ${status}, and is not shown: ${DIFF_OMISSIONS[omitted]}.`] : [],
    ),
    ...(unlistedFiles > 0 ? [`Changed files that are not listed: ${unlistedFiles}.`] : []),
  ];
  return [...notes.map((note) => `# ${note}\n`), ...files.map(({ patch }) => patch ?? '')].join('');
}
