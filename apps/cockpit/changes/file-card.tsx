import { Fragment, memo, useMemo, useState, type ReactNode } from 'react';
import {
  anchorOf,
  DIFF_OMISSIONS,
  lineOfComment,
  linesOfPatch,
  PROTECTED_REASON,
  type FileChange,
  type PatchLine,
} from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { Button } from '../ui/button.js';
import { Fold } from '../ui/fold.js';
import { count } from '../ui/quantities.js';
import { Revealed } from '../ui/revealed.js';
import { notifyFailure } from '../ui/toasts.js';
import { CommentCard, CommentDialog, type Reviewing } from './comments.js';

const LINES_AT_ONCE = 1000;

interface FileCardProps {
  file: FileChange;
  /** None for a reader without a grant. */
  review?: Reviewing;
  startsOpen: boolean;
}

export const FileCard = memo(function FileCard({ file, review, startsOpen }: FileCardProps): ReactNode {
  const { path, oldPath, status, state, patch, omitted, protected: isProtected, fingerprint = '' } = file;
  const lines = useMemo(() => linesOfPatch(patch), [patch]);
  const [commenting, setCommenting] = useState<ReturnType<typeof anchorOf>>();
  const placed = (review?.comments ?? [])
    .filter((comment) => comment.path === path)
    .map((comment) => ({ comment, line: lineOfComment(comment, lines) }))
    .filter(({ line }) => line);
  const isViewed = review?.viewed.includes(fingerprint) ?? false;
  const tick = ({ conversation, reload }: NonNullable<typeof review>): void =>
    void client.review
      .setViewed(conversation, { path, fingerprint, viewed: !isViewed })
      .then(reload, notifyFailure);
  const unseen = useMemo(() => unseenChanges(lines), [lines]);
  const [shown, setShown] = useState(LINES_AT_ONCE);
  const total = (wanted: PatchLine['kind']): number => lines.filter(({ kind }) => kind === wanted).length;
  const summary = (
    <>
      <code className="exact">
        <Revealed text={oldPath === null ? path : `${oldPath} → ${path}`} />
      </code>
      <span className="tool-state">
        {isProtected && <span data-tone="warning">protected</span>}
        {unseen.areOnlyEndings && <span className="muted">line endings only</span>}
        {placed.length > 0 && <span>{count(placed.length, 'comment')}</span>}
        {state && <span className="muted">{state}</span>}
        {status !== 'modified' && <span className="muted">{status}</span>}
        {total('ins') > 0 && <span data-tone="good">+{total('ins')}</span>}
        {total('del') > 0 && <span data-tone="bad">−{total('del')}</span>}
      </span>
    </>
  );
  return (
    <div className="reviewed-file">
      <Fold className="card tool changed-file" summary={summary} startsOpen={startsOpen && !isViewed}>
        {isProtected && <p className="muted">Protected: {PROTECTED_REASON}.</p>}
        {lines.length === 0 ? (
          <p className="muted">
            {omitted ? `Not shown: ${DIFF_OMISSIONS[omitted]}.` : withoutLines(patch ?? '')}
          </p>
        ) : (
          <div className="diff exact">
            {lines.slice(0, shown).map((line, index) => (
              <Fragment key={index}>
                <line.kind data-number={line.number}>
                  {review?.maySend && line.number !== undefined && (
                    <button
                      type="button"
                      aria-label={`Comment on ${line.kind === 'del' ? 'removed ' : ''}line ${line.number}`}
                      onClick={() => setCommenting(anchorOf(line))}
                    />
                  )}
                  <Revealed text={unseen.inSpaces(line) ? withSpacesShown(line.text) : line.text} />
                  {unseen.inEnding(line) && <kbd>{line.endsInCr ? 'CRLF' : 'LF'}</kbd>}
                </line.kind>
                {placed.map(
                  ({ comment, line: own }) =>
                    own === line &&
                    review && <CommentCard key={comment.id} comment={comment} review={review} />,
                )}
              </Fragment>
            ))}
          </div>
        )}
        {lines.length > shown && (
          <Button tone="quiet" onPress={() => setShown(shown + LINES_AT_ONCE)}>
            {`Show more (${count(lines.length - shown, 'line')} left)`}
          </Button>
        )}
      </Fold>
      {review && (
        <label>
          <input
            type="checkbox"
            aria-label={`Viewed ${path}`}
            checked={isViewed}
            onChange={() => tick(review)}
          />
          <span>Viewed</span>
        </label>
      )}
      {commenting && review && (
        <CommentDialog
          on={{ path, ...commenting }}
          review={review}
          onClose={() => setCommenting(undefined)}
        />
      )}
    </div>
  );
});

interface UnseenChanges {
  areOnlyEndings: boolean;
  inEnding: (line: PatchLine) => boolean;
  inSpaces: (line: PatchLine) => boolean;
}

/** Finds what would make a removed line and an added one look the same. */
function unseenChanges(lines: PatchLine[]): UnseenChanges {
  const isChanged = ({ kind }: PatchLine): boolean => kind === 'ins' || kind === 'del';
  const looksOf = ({ text }: PatchLine): string => text.trimEnd().replaceAll('\t', '    ');
  const textsOf = (side: PatchLine['kind']): string =>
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
