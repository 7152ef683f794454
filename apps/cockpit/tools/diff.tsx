import { diffArrays } from 'diff';
import { memo, type ReactNode } from 'react';
import { Revealed } from '../ui/revealed.js';
import type { Edit } from './tool-call.js';

/** Past this many changed lines, the old text is simply shown as replaced by the new. */
const MAX_EDIT_LENGTH = 500;

function linesOf(text: string, other: string): string[] {
  if (text === '') return [];
  // A last newline shows as an empty line where the other text has none, since that joins or parts two lines.
  return (other === '' || other.endsWith('\n') ? text.replace(/\n$/, '') : text).split('\n');
}

export const Diff = memo(function Diff({ before, after }: Edit): ReactNode {
  const [old, fresh] = [linesOf(before, after), linesOf(after, before)];
  const changes = diffArrays(old, fresh, { maxEditLength: MAX_EDIT_LENGTH }) ?? [
    { value: old, removed: true, added: false },
    { value: fresh, removed: false, added: true },
  ];
  return (
    <div className="diff">
      {changes.flatMap(({ value, added, removed }, change) => {
        const Line = added ? 'ins' : removed ? 'del' : 'span';
        return value.map((line, index) => (
          <Line key={`${change} ${index}`}>
            <Revealed text={line} />
          </Line>
        ));
      })}
    </div>
  );
});
