import { Clock, Pencil, Play, X } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { isBeingEdited, type QueueItem, type RecordOf } from '../../../libs/client/index.js';
import { focusComposer } from '../session/focus-composer.js';
import { PromptDialog, useLeftTexts } from '../session/prompt-dialog.js';
import { useSession } from '../session/use-session.js';
import { whyNot } from '../session/why-not.js';
import { Button } from '../ui/button.js';
import { Field } from '../ui/fields.js';
import { keptFields } from '../ui/kept-form.js';
import { notifyFailure } from '../ui/toasts.js';
import { PromptRow, usePayload } from './prompt-row.js';
import { useLasting } from './use-lasting.js';
import './queue.css';

interface Edit {
  item: QueueItem;
  payload: RecordOf<'frozenPayload'>;
}

export function Queue(): ReactNode {
  const { session, state } = useSession();
  const queued = state.queue.filter((item) => item.state === 'queued');
  const shown = useLasting(queued);
  const [edit, setEdit] = useState<Edit>();
  const isWaiting = queued.some(({ id }) => id === edit?.item.id);
  const folder = `${session.conversation}/edit/`;
  useLeftTexts(folder, [edit?.item.id, ...queued.map(({ id }) => id)]);

  /** A prompt whose edit is begun, and neither saved nor discarded, goes on waiting. */
  const leave = ({ item }: Edit): void => {
    setEdit(undefined);
    if (isWaiting && !('text' in keptFields(folder + item.id)))
      session.releaseQueued(item).catch(notifyFailure);
  };
  return (
    <>
      {shown.length > 0 && (
        <ol className="card prompts" aria-label="Queue">
          {shown.map((item) => (
            <Waiting key={item.id} item={item} onEdit={setEdit} />
          ))}
        </ol>
      )}
      {edit && (
        <PromptDialog
          title="Edit the waiting prompt"
          submitLabel="Save"
          keepAs={folder + edit.item.id}
          attachments={edit.payload.uploads.map(({ id }) => id)}
          whyTooLate={isWaiting ? null : 'This prompt is no longer waiting.'}
          onClose={() => leave(edit)}
          onSubmitted={() => setEdit(undefined)}
          deliver={(draft) => session.editQueued(edit.item, draft)}
        >
          <Field
            label="Text"
            name="text"
            rows={6}
            defaultValue={edit.payload.text}
            autoFocus
            hint="It does not start until you save or discard your edit."
          />
        </PromptDialog>
      )}
    </>
  );
}

function Waiting({ item, onEdit }: { item: QueueItem; onEdit: (edit: Edit) => void }): ReactNode {
  const { session, state } = useSession();
  const payload = usePayload(item);
  return (
    <PromptRow
      icon={Clock}
      label={isBeingEdited(item) ? 'Waits for an edit' : 'Queued'}
      text={payload?.text ?? `A prompt from ${item.actor}`}
      files={payload?.uploads.length}
    >
      {isBeingEdited(item) && (
        <Button
          small
          icon={Play}
          iconOnly="on-phone"
          blocked={whyNot(state, 'edit-queued')}
          action={() => session.releaseQueued(item).then(focusComposer)}
        >
          Run unchanged
        </Button>
      )}
      <Button
        tone="quiet"
        small
        icon={Pencil}
        iconOnly="always"
        blocked={whyNot(state, 'edit-queued') ?? (payload ? null : 'Its text is still loading.')}
        action={async () => payload && onEdit({ item: await session.holdQueued(item), payload })}
      >
        Edit
      </Button>
      <Button
        tone="quiet"
        small
        icon={X}
        iconOnly="always"
        blocked={whyNot(state, 'cancel-queued')}
        action={() => session.cancelQueued(item).then(focusComposer)}
      >
        Cancel
      </Button>
    </PromptRow>
  );
}
