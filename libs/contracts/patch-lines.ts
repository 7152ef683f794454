export const MAX_COMMENT_CHARACTERS = 2000;
export const MAX_QUOTE_CHARACTERS = 200;

export interface PatchLine {
  kind: 'ins' | 'del' | 'span' | 'small';
  text: string;
  endsInCr?: boolean;
  /** In the new file or, if it was removed, in the old. */
  number?: number;
}

interface Anchor {
  line: number;
  side: 'new' | 'old';
  quote: string;
}

/** It trusts no count in a hunk's heading, which a masked secret of several lines makes wrong. */
export function linesOfPatch(patch: string | null): PatchLine[] {
  const lines: PatchLine[] = [];
  let next: { old: number; fresh: number } | null = null;
  for (const line of patch?.split('\n') ?? []) {
    const heading = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    const text = line.slice(1).replace(/\r$/, '');
    const endsInCr = line.endsWith('\r');
    if (heading) next = { old: Number(heading[1]), fresh: Number(heading[2]) };
    else if (line.startsWith('diff --git ')) next = null;
    if (!next || line === '') continue;
    if (line.startsWith('+')) lines.push({ kind: 'ins', text, endsInCr, number: next.fresh++ });
    else if (line.startsWith('-')) lines.push({ kind: 'del', text, endsInCr, number: next.old++ });
    else if (line.startsWith(' ')) {
      next.old += 1;
      lines.push({ kind: 'span', text, number: next.fresh++ });
    } else lines.push({ kind: 'small', text: line });
  }
  return lines;
}

/** What a comment on the line says of it. A heading has no number, and takes none. */
export function anchorOf({ kind, text, number }: PatchLine): Anchor | undefined {
  if (number === undefined) return undefined;
  return { line: number, side: kind === 'del' ? 'old' : 'new', quote: text.slice(0, MAX_QUOTE_CHARACTERS) };
}

/** The nearest line that still reads as it was quoted. With none, the comment is outdated. */
export function lineOfComment({ line, side, quote }: Anchor, lines: PatchLine[]): PatchLine | undefined {
  const distance = ({ number = 0 }: PatchLine): number => Math.abs(number - line);
  return lines
    .filter((each) => anchorOf(each)?.side === side && anchorOf(each)?.quote === quote)
    .sort((one, other) => distance(one) - distance(other))[0];
}
