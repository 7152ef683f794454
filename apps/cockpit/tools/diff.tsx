import { diffArrays } from 'diff';
import { memo, type ReactNode } from 'react';
import { Revealed } from '../ui/revealed.js';
import type { Edit } from './tool-call.js';

/** Past this many changed lines, the old text is simply shown as replaced by the new. */
const MAX_EDIT_LENGTH = 500;

/** A last newline makes an empty last line, so that an edit which only removes it still shows a change. */
function linesOf(text: string): string[] {
  return text === '' ? [] : text.split('\n');
}

export const Diff = memo(function Diff({ before, after }: Edit): ReactNode {
  const changes = diffArrays(linesOf(before), linesOf(after), { maxEditLength: MAX_EDIT_LENGTH }) ?? [
    { value: linesOf(before), removed: true, added: false },
    { value: linesOf(after), removed: false, added: true },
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
