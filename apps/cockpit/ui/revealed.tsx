import type { ReactNode } from 'react';

/** Controls, formats, lone surrogates, private and unassigned code points, and all that looks like nothing or a space. */
const HIDDEN = /((?![\n\t ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])/u;

export function countHidden(text: string): number {
  return (text.split(HIDDEN).length - 1) / 2;
}

/** Shows each character that would hide, or reorder its neighbours, as its code point. */
export function Revealed({ text }: { text: string }): ReactNode {
  return text.split(HIDDEN).map((piece, index) =>
    index % 2 === 0 ? (
      piece
    ) : (
      <mark key={index} className="revealed">
        U+{piece.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}
      </mark>
    ),
  );
}
