import { ChevronDown, ChevronUp } from 'lucide-react';
import { useMemo, type ReactNode } from 'react';
import { choose, useAddress } from '../ui/address.js';
import { Button } from '../ui/button.js';
import type { LogLine } from './log-lines.js';

interface LogFindProps {
  lines: readonly LogLine[];
  /** The lines grow in place, so only this tells of more. */
  length: number;
}

/** It puts the text and the line into the address, just as the link of a search hit does. */
export function LogFind({ lines, length }: LogFindProps): ReactNode {
  const address = useAddress();
  const text = address.get('mark') ?? '';
  const matches = useMemo(() => matching(lines.slice(0, length), text), [lines, length, text]);
  const place = matches.indexOf(Number(address.get('event')));
  const step = (by: 1 | -1): void =>
    choose({ event: matches.at((Math.max(place, by === 1 ? -1 : 0) + by) % matches.length)?.toString() });
  const blocked = matches.length === 0 ? 'No line matches.' : null;
  return (
    <div className="log-find" role="search">
      <input
        type="search"
        className="input"
        aria-label="Find in the log"
        placeholder="Find…"
        autoCapitalize="off"
        spellCheck={false}
        maxLength={200}
        value={text}
        onChange={({ target: { value } }) =>
          choose({ mark: value, event: matching(lines, value)[0]?.toString() })
        }
        onKeyDown={({ key, shiftKey }) => key === 'Enter' && step(shiftKey ? -1 : 1)}
      />
      {text && (
        <>
          <span className="muted figure" role="status">
            {place + 1} of {matches.length}
          </span>
          <Button
            tone="quiet"
            small
            icon={ChevronUp}
            iconOnly="always"
            blocked={blocked}
            onPress={() => step(-1)}
          >
            Previous match
          </Button>
          <Button
            tone="quiet"
            small
            icon={ChevronDown}
            iconOnly="always"
            blocked={blocked}
            onPress={() => step(1)}
          >
            Next match
          </Button>
        </>
      )}
    </div>
  );
}

/** The sequence of each line that holds the text, in any case. */
function matching(lines: readonly LogLine[], text: string): number[] {
  const wanted = text.toLowerCase();
  if (wanted === '') return [];
  return lines
    .filter(({ message }) => message.toLowerCase().includes(wanted))
    .map(({ sequence }) => sequence);
}
