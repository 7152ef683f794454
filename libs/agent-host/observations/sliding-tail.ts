/** What has been appended is replaced by the tail when it is this many times as long, so that it stays small. */
const MAX_GROWTH = 4;

export interface TailUpdate {
  text: string;
  mode: 'append' | 'replace';
}

/** Turns a tool's output so far, of which a harness may keep only the end, into what observers have yet to get. */
export class SlidingTail {
  private tail = '';
  private shownLength = 0;

  advance(tail: string): TailUpdate | null {
    const kept = tail.startsWith(this.tail) ? this.tail.length : overlap(this.tail, tail);
    // A short overlap may be chance, and would hide that output was skipped.
    const continues = kept === this.tail.length || kept >= tail.length / MAX_GROWTH;
    const appendedLength = this.shownLength + tail.length - kept;
    const appends = continues && appendedLength <= tail.length * MAX_GROWTH;
    this.tail = tail;
    this.shownLength = appends ? appendedLength : tail.length;
    if (!appends) return { text: tail, mode: 'replace' };
    return kept < tail.length ? { text: tail.slice(kept), mode: 'append' } : null;
  }
}

/** The length of the longest end of `earlier` that `later` starts with. Knuth-Morris-Pratt, since output repeats. */
function overlap(earlier: string, later: string): number {
  const borders = new Uint32Array(later.length + 1);
  const extend = (matched: number, unit: number): number => {
    while (matched > 0 && later.charCodeAt(matched) !== unit) matched = borders[matched] ?? 0;
    return later.charCodeAt(matched) === unit ? matched + 1 : 0;
  };
  for (let at = 1; at < later.length; at += 1)
    borders[at + 1] = extend(borders[at] ?? 0, later.charCodeAt(at));
  let matched = 0;
  for (let at = 0; at < earlier.length; at += 1) matched = extend(matched, earlier.charCodeAt(at));
  return matched;
}
