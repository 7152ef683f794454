import { Send, Trash2 } from 'lucide-react';
import { useCallback, useMemo, useState, type ReactNode } from 'react';
import { useLocation } from 'wouter';
import { MAX_COMMENT_CHARACTERS, type CatalogueItem } from '../../../libs/client/index.js';
import type { LineComment, NewComment } from '../../../libs/client/index.js';
import { client, failureOf } from '../api/client.js';
import { useLive } from '../api/use-answer.js';
import { Button } from '../ui/button.js';
import { FormDialog } from '../ui/dialog.js';
import { Field } from '../ui/fields.js';
import { count } from '../ui/quantities.js';
import { Revealed } from '../ui/revealed.js';

/** What the files of a change need in order to be reviewed. */
export interface Reviewing {
  conversation: string;
  comments: LineComment[];
  viewed: string[];
  maySend: boolean;
  reload: () => void;
}

export function maySendIn(item: CatalogueItem | undefined): boolean {
  const prompting = item?.currentView.operations.find(({ operation }) => operation === 'prompt');
  return prompting !== undefined && prompting.reason !== 'not-granted';
}

export function useReviewing(conversation: string, maySend: boolean): Reviewing {
  const { value, reload } = useLive(useCallback(() => client.review.get(conversation), [conversation]));
  // An answer that says the same must not draw a long diff again.
  const said = JSON.stringify(value ?? { comments: [], viewed: [] });
  return useMemo(
    () => ({
      ...(JSON.parse(said) as Pick<Reviewing, 'comments' | 'viewed'>),
      conversation,
      maySend,
      reload,
    }),
    [said, conversation, maySend, reload],
  );
}

function Quote({ path, line, quote }: Omit<NewComment, 'text'>): ReactNode {
  return (
    <pre className="exact quoted-line">
      <Revealed text={`${path}:${line}\n${quote}`} />
    </pre>
  );
}

export function CommentCard({
  comment,
  review: { conversation, maySend, reload },
  isQuoted,
}: {
  comment: LineComment;
  review: Reviewing;
  isQuoted?: boolean;
}): ReactNode {
  return (
    <div className="card comment">
      {isQuoted && <Quote {...comment} />}
      <div>
        <strong className="clipped">{comment.by}</strong>
        {maySend && (
          <Button
            small
            tone="quiet"
            icon={Trash2}
            iconOnly="always"
            action={() => client.review.removeComment(conversation, comment.id).finally(reload)}
          >
            Remove comment
          </Button>
        )}
      </div>
      <p>{comment.text}</p>
    </div>
  );
}

export function CommentDialog({
  on,
  review: { conversation, reload },
  onClose,
}: {
  on: Omit<NewComment, 'text'>;
  review: Reviewing;
  onClose: () => void;
}): ReactNode {
  return (
    <FormDialog
      title="Comment on this line"
      submitLabel="Add comment"
      keepAs={`${conversation}/comment/${on.side}/${on.line}/${on.path}`}
      onClose={onClose}
      submit={(field) => client.review.comment(conversation, { ...on, text: field('text') }).then(reload)}
    >
      <Quote {...on} />
      <Field label="Comment" name="text" rows={4} maxLength={MAX_COMMENT_CHARACTERS} isRequired autoFocus />
    </FormDialog>
  );
}

export function SendComments({ review }: { review: Reviewing }): ReactNode {
  const [isAsking, setAsking] = useState(false);
  const { comments, maySend } = review;
  return (
    <>
      {comments.length > 0 && (
        <div className="card comments-bar">
          <span>{count(comments.length, 'comment')} not sent yet</span>
          {maySend && (
            <Button tone="primary" icon={Send} onPress={() => setAsking(true)}>
              Send…
            </Button>
          )}
        </div>
      )}
      {isAsking && <SendDialog review={review} onClose={() => setAsking(false)} />}
    </>
  );
}

function SendDialog({ review, onClose }: { review: Reviewing; onClose: () => void }): ReactNode {
  const { conversation, comments } = review;
  const [, navigate] = useLocation();
  const [takeOver, setTakeOver] = useState(false);
  const send = async (): Promise<void> => {
    const ids = comments.map(({ id }) => id);
    await client.review.send(conversation, ids, { resume: true, takeOver }).catch((error: unknown) => {
      // The refusal names whoever has control.
      if (failureOf(error).code === 'forbidden') setTakeOver(true);
      review.reload();
      throw error;
    });
  };
  return (
    <FormDialog
      title="Send the comments as one prompt?"
      submitLabel={takeOver ? 'Take over and send' : 'Send'}
      blocked={comments.length === 0 ? 'They have all been sent or removed.' : null}
      onClose={onClose}
      onSubmitted={() => navigate(`/conversations/${conversation}`)}
      submit={send}
    >
      <p>An agent that is stopped is resumed first.</p>
      {comments.map((comment) => (
        <CommentCard key={comment.id} comment={comment} review={{ ...review, maySend: false }} isQuoted />
      ))}
    </FormDialog>
  );
}
