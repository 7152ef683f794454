import { DecklogError } from '../../../contracts/index.js';

/** A prompt that reached the agent, with the git trees of its folder at each end. */
export interface SnapshottedTurn {
  turn: number;
  startedAt: string;
  before: string | null;
  after: string | null;
  /** Why there is no `before`, if git failed. */
  problem: string | null;
}

export interface DiffSpan {
  firstTurn: number;
  from: string;
  /** Null for the files as they are now. */
  to: string | null;
}

/** What to compare for one turn or, by default, for all. Null before the first turn. */
export function diffSpan(turns: SnapshottedTurn[], wanted?: number): DiffSpan | null {
  const covered = turns.filter(({ turn }) => wanted === undefined || turn === wanted);
  const last = covered.at(-1);
  if (!last) {
    if (wanted === undefined) return null;
    const known = turns.length === 0 ? 'It has had none yet.' : `Its latest is turn ${turns.length}.`;
    throw new DecklogError('not_found', `The conversation has no turn ${wanted}.`, known);
  }
  const first = covered.find(({ before }) => before !== null);
  if (!first?.before) {
    const cause = last.problem ?? 'The workspace was not a git repository then.';
    throw new DecklogError('refused', `Turn ${last.turn} has no snapshot, and so no diff.`, cause);
  }
  // A turn that a crash cut off has no snapshot of its end, for which the next one's start stands in.
  const next = turns.find(({ turn, before }) => turn > last.turn && before !== null);
  return { firstTurn: first.turn, from: first.before, to: last.after ?? next?.before ?? null };
}
