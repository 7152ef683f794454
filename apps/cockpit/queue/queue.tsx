import './queue.css';
import { Clock, Pencil, X } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import type { QueueItem } from '../../../libs/client/index.js';
import { useSession } from '../conversation/use-session.js';
import { whyNot } from '../conversation/why-not.js';
import { Button } from '../ui/button.js';
import { FormDialog } from '../ui/dialog.js';
import { Field } from '../ui/fields.js';
import { PromptRow, usePayload } from './prompt-row.js';
import { useLasting } from './use-lasting.js';

export function Queue(): ReactNode {
  const { session, state } = useSession();
  const waiting = useLasting(state.queue.filter((item) => item.state === 'queued'));
  // Held here, so that the words being typed outlast a prompt that starts meanwhile.
  const [edited, setEdited] = useState<{ item: QueueItem; text: string } | null>(null);
  return (
    <>
      {waiting.length > 0 && (
        <ol className="card prompts" aria-label="Queue">
          {waiting.map((item) => (
            <Waiting key={item.id} item={item} onEdit={(text) => setEdited({ item, text })} />
          ))}
        </ol>
      )}
      {edited && (
        <FormDialog
          title="Edit the waiting prompt"
          submitLabel="Save"
          blocked={
            waiting.some(({ id }) => id === edited.item.id) ? null : 'This prompt is no longer waiting.'
          }
          onClose={() => setEdited(null)}
          submit={(field) => session.editQueued(edited.item, field('text'))}
        >
          <Field label="Text" name="text" rows={6} defaultValue={edited.text} autoFocus />
        </FormDialog>
      )}
    </>
  );
}

function Waiting({ item, onEdit }: { item: QueueItem; onEdit: (text: string) => void }): ReactNode {
  const { session, state } = useSession();
  const payload = usePayload(item);
  return (
    <PromptRow
      icon={Clock}
      label="Queued"
      text={payload?.text ?? `A prompt from ${item.actor}`}
      files={payload?.uploads.length}
    >
      <Button
        tone="quiet"
        small
        icon={Pencil}
        iconOnly="always"
        blocked={whyNot(state, 'edit-queued') ?? (payload ? null : 'Its text is still loading.')}
        onPress={() => onEdit(payload?.text ?? '')}
      >
        Edit
      </Button>
      <Button
        tone="quiet"
        small
        icon={X}
        iconOnly="always"
        blocked={whyNot(state, 'cancel-queued')}
        action={() => session.cancelQueued(item)}
      >
        Cancel
      </Button>
    </PromptRow>
  );
}
