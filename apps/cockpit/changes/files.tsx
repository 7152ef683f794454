import { FileCheck, FileX } from 'lucide-react';
import { useCallback, useMemo, type ReactNode } from 'react';
import { lineOfComment, linesOfPatch, standingInWords, type Diff } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { useAnswer } from '../api/use-answer.js';
import { Callout } from '../ui/callout.js';
import { count } from '../ui/quantities.js';
import { Empty, Loaded } from '../ui/states.js';
import { CommentCard, type Reviewing } from './comments.js';
import { FileCard } from './file-card.js';

/** The files beyond it start folded, so that a large change opens at once. */
const FILES_OPEN_AT_FIRST = 10;

interface FilesProps {
  review: Reviewing;
  turn: number | undefined;
}

export function Files({ review, turn, revision }: FilesProps & { revision: string }): ReactNode {
  const id = review.conversation;
  const diff = useAnswer(
    useCallback(() => client.checkouts.changes(id, turn), [id, turn]),
    revision,
  );
  if (diff.error?.code === 'refused')
    return (
      <Empty icon={FileX} title="There is no diff">
        <p>
          {diff.error.message} {diff.error.suggestion}
        </p>
      </Empty>
    );
  return <Loaded from={diff}>{(value) => <FileList diff={value} review={review} turn={turn} />}</Loaded>;
}

function FileList({ diff, review, turn }: FilesProps & { diff: Diff }): ReactNode {
  const { files, unlistedFiles, missedTurns, standing } = diff;
  const viewed = files.filter(({ fingerprint = '' }) => review.viewed.includes(fingerprint)).length;
  const unplaced = useMemo(
    () =>
      review.comments.filter(
        (comment) =>
          !lineOfComment(
            comment,
            linesOfPatch(files.find(({ path }) => path === comment.path)?.patch ?? null),
          ),
      ),
    [files, review.comments],
  );
  return (
    <>
      {missedTurns > 0 && (
        <Callout tone="warning">This starts at turn {missedTurns + 1}, the first with a snapshot.</Callout>
      )}
      {standing && standing.editedSince.length > 0 && (
        <Callout tone="warning" title="Changed since the last turn, and not shown">
          <p className="left-files">{standing.editedSince.join(', ')}</p>
        </Callout>
      )}
      {files.length === 0 ? (
        <Empty icon={FileCheck} title="Nothing has changed" />
      ) : (
        <h2>
          {count(files.length + unlistedFiles, 'file')}
          {viewed > 0 && `, ${viewed} viewed`}
        </h2>
      )}
      <p className="muted">
        {standingInWords(diff)}{' '}
        {review.maySend && files.length > 0 && 'Press a line’s number to comment on it.'}
      </p>
      {files.map((file, index) => (
        <FileCard
          key={`${index} ${file.path}`}
          file={file}
          review={review}
          startsOpen={index < FILES_OPEN_AT_FIRST}
        />
      ))}
      {unlistedFiles > 0 && <Callout>Only the first {count(files.length, 'file')} are listed.</Callout>}
      {unplaced.length > 0 && <h2>{turn ? 'Comments on other lines' : 'Outdated comments'}</h2>}
      {unplaced.map((comment) => (
        <CommentCard key={comment.id} comment={comment} review={review} isQuoted />
      ))}
    </>
  );
}
