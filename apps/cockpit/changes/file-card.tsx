import { memo, useMemo, useState, type ReactNode } from 'react';
import { DIFF_OMISSIONS, PROTECTED_REASON, type FileChange } from '../../../libs/client/index.js';
import { Button } from '../ui/button.js';
import { Fold } from '../ui/fold.js';
import { count } from '../ui/quantities.js';
import { Revealed } from '../ui/revealed.js';

const LINES_AT_ONCE = 1000;

interface Line {
  kind: 'ins' | 'del' | 'span' | 'small';
  text: string;
  endsInCr?: boolean;
  /** In the new file or, if it was removed, in the old. */
  number?: number;
}

export const FileCard = memo(function FileCard({
  startsOpen,
  path,
  oldPath,
  status,
  patch,
  omitted,
  protected: isProtected,
}: FileChange & { startsOpen: boolean }): ReactNode {
  const lines = useMemo(() => linesOf(patch ?? ''), [patch]);
  const unseen = useMemo(() => unseenChanges(lines), [lines]);
  const [shown, setShown] = useState(LINES_AT_ONCE);
  const total = (wanted: Line['kind']): number => lines.filter(({ kind }) => kind === wanted).length;
  const summary = (
    <>
      <code className="exact">
        <Revealed text={oldPath === null ? path : `${oldPath} → ${path}`} />
      </code>
      <span className="tool-state">
        {isProtected && <span data-tone="warning">protected</span>}
        {unseen.areOnlyEndings && <span className="muted">line endings only</span>}
        {status !== 'modified' && <span className="muted">{status}</span>}
        {total('ins') > 0 && <span data-tone="good">+{total('ins')}</span>}
        {total('del') > 0 && <span data-tone="bad">−{total('del')}</span>}
      </span>
    </>
  );
  return (
    <Fold className="card tool changed-file" summary={summary} startsOpen={startsOpen}>
      {isProtected && <p className="muted">Protected: {PROTECTED_REASON}.</p>}
      {lines.length === 0 ? (
        <p className="muted">
          {omitted ? `Not shown: ${DIFF_OMISSIONS[omitted]}.` : withoutLines(patch ?? '')}
        </p>
      ) : (
        <div className="diff exact">
          {lines.slice(0, shown).map((line, index) => (
            <line.kind key={index} data-number={line.number}>
              <Revealed text={unseen.inSpaces(line) ? withSpacesShown(line.text) : line.text} />
              {unseen.inEnding(line) && <kbd>{line.endsInCr ? 'CRLF' : 'LF'}</kbd>}
            </line.kind>
          ))}
        </div>
      )}
      {lines.length > shown && (
        <Button tone="quiet" onPress={() => setShown(shown + LINES_AT_ONCE)}>
          {`Show more (${count(lines.length - shown, 'line')} left)`}
        </Button>
      )}
    </Fold>
  );
});

interface UnseenChanges {
  areOnlyEndings: boolean;
  inEnding: (line: Line) => boolean;
  inSpaces: (line: Line) => boolean;
}

/** Finds what would make a removed line and an added one look the same. */
function unseenChanges(lines: Line[]): UnseenChanges {
  const isChanged = ({ kind }: Line): boolean => kind === 'ins' || kind === 'del';
  const looksOf = ({ text }: Line): string => text.trimEnd().replaceAll('\t', '    ');
  const textsOf = (side: Line['kind']): string =>
    lines
      .filter(({ kind }) => kind === side)
      .map(({ text }) => text)
      .join('\n');
  const changed = lines.filter(isChanged);
  const areMixed = new Set(changed.map(({ endsInCr }) => endsInCr)).size > 1;
  const spellings = new Map<string, string>();
  const lookAlike = new Set<string>();
  for (const line of changed) {
    if ((spellings.get(looksOf(line)) ?? line.text) !== line.text) lookAlike.add(looksOf(line));
    spellings.set(looksOf(line), line.text);
  }
  return {
    areOnlyEndings: areMixed && textsOf('ins') === textsOf('del'),
    inEnding: (line) => areMixed && isChanged(line),
    inSpaces: (line) => isChanged(line) && lookAlike.has(looksOf(line)),
  };
}

function withSpacesShown(text: string): string {
  return text.replaceAll(' ', '·').replaceAll('\t', '→   ');
}

function withoutLines(patch: string): string {
  const [, before, after] = /^old mode (\d+)\nnew mode (\d+)$/m.exec(patch) ?? [];
  return after ? `Its mode changed from ${before} to ${after}.` : 'No line changed.';
}

/** It trusts no count in a hunk's heading, which a masked secret of several lines makes wrong. */
function linesOf(patch: string): Line[] {
  const lines: Line[] = [];
  let next: { old: number; fresh: number } | null = null;
  for (const line of patch.split('\n')) {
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
