// Apart from the schemas, so that the command and the cockpit say the same without loading TypeBox.
import type { Certificate, ErasurePart, ErasurePlan } from './erasures.js';

/** What is said of an erased stream, in every refusal. */
export const ERASED = 'was erased';

/** What is destroyed besides the text. */
export function lossesOf({ running, worktrees }: ErasurePlan): string[] {
  const unlanded = (work: ErasurePlan['worktrees'][number]['work']): string => {
    if (!work) return 'whose host cannot say what unlanded work it has';
    const { uncommittedFiles: files, unmergedCommits: commits } = work;
    return files + commits > 0
      ? `with unlanded work (uncommitted files: ${files}, commits: ${commits})`
      : 'with no unlanded work';
  };
  return [
    ...(running ? ['the work under way, which is ended at once'] : []),
    ...worktrees.map(({ branch, work }) => `the worktree and branch ${branch}, ${unlanded(work)}`),
  ];
}

export function certificateInWords({ streams, blobs, costUsd, tokens }: Certificate): string[] {
  return [
    ...streams.map(
      ({ stream, events, hash }) => `${stream} had ${events} events, and the last hash ${hash}.`,
    ),
    `Blobs: ${blobs}. It cost $${costUsd.toFixed(2)} for ${tokens} tokens, which stay in the totals.`,
  ];
}

export function partInWords({ id, type, name, state, problem }: ErasurePart): string {
  const part = name === id ? `The ${type}` : `The ${type} ${name}`;
  return state === 'pending'
    ? `${part} has yet to erase it. ${problem ?? ''}`.trim()
    : `${part} was ${state.replace('-', ' ')}.`;
}
