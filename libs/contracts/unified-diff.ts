import type { Diff, FileChange } from './checkouts.js';

export const DIFF_OMISSIONS: Record<NonNullable<FileChange['omitted']>, string> = {
  binary: 'it is binary, or not UTF-8',
  huge: 'it is over 1 MiB',
  'diff-full': 'the diff is over 4 MiB',
  'not-kept': 'no snapshot holds its content',
};

export const PROTECTED_REASON = 'tools run or obey what it holds, so read it with care';

/** A hunk that belongs to no file. `git apply` stops at it, changes nothing, and prints it. */
const INCOMPLETE = '@@ -0,0 +0,0 @@ This patch is incomplete, so it does not apply:';
export const INCOMPLETE_LINE = /^@@ -0,0 \+0,0 @@ .*\n/m;

/** What is protected, left out or masked is named in lines at the top. `binaryPatch` stands for the files omitted as binary. */
export function unifiedDiff({ files, unlistedFiles, missedTurns }: Diff, binaryPatch = ''): string {
  const gaps = [
    ...files.flatMap(({ path, status, omitted, masked }) => {
      const name = JSON.stringify(path);
      if (masked) return [`${name} is shown with a secret hidden.`];
      if (!omitted || (omitted === 'binary' && binaryPatch)) return [];
      return [`${name} was ${status}, and is not shown: ${DIFF_OMISSIONS[omitted]}.`];
    }),
    ...(unlistedFiles > 0 ? [`Changed files that are not listed: ${unlistedFiles}.`] : []),
  ];
  return [
    ...(missedTurns > 0 ? [`# This starts at turn ${missedTurns + 1}, the first with a snapshot.\n`] : []),
    ...files
      .filter((file) => file.protected)
      .map(({ path }) => `# ${JSON.stringify(path)} is protected: ${PROTECTED_REASON}.\n`),
    ...gaps.map((gap) => `# ${gap}\n`),
    ...gaps.slice(0, 1).map((gap) => `${INCOMPLETE} ${gap}\n`),
    ...files.map(({ patch }) => patch ?? ''),
    binaryPatch,
  ].join('');
}
