import { useEffect, type ComponentProps, type ReactNode } from 'react';
import type { Draft } from '../../../libs/client/index.js';
import { forget, keptUnder } from '../ui/own-storage.js';
import { useSession } from './use-session.js';
import { Callout } from '../ui/callout.js';
import { FormDialog } from '../ui/dialog.js';
import { keptFields } from '../ui/kept-form.js';
import { notify } from '../ui/toasts.js';
import { unsentWorkOf } from './unsent-work.js';

interface PromptDialogProps extends Omit<ComponentProps<typeof FormDialog>, 'submit'> {
  attachments?: string[];
  /** Says that what the text was written for is gone, and the text can then only be kept. */
  whyTooLate: string | null;
  deliver: (draft: Draft) => Promise<unknown>;
}

/** A dialog whose field `text` becomes a prompt. It stays open whatever happens in the conversation. */
export function PromptDialog({
  attachments = [],
  whyTooLate,
  deliver,
  children,
  ...dialog
}: PromptDialogProps): ReactNode {
  const { session } = useSession();
  return (
    <FormDialog
      {...dialog}
      {...(whyTooLate && { submitLabel: 'Keep as a draft', blocked: null })}
      submit={(field) => {
        const [work, text] = [unsentWorkOf(session), field('text')];
        if (whyTooLate) work.add({ text });
        else work.add({ text, attachments }, deliver);
        return Promise.resolve();
      }}
    >
      {children}
      {(whyTooLate ?? dialog.blocked) && (
        <Callout tone="warning" role="alert">
          {whyTooLate ?? dialog.blocked}
        </Callout>
      )}
    </FormDialog>
  );
}

/** Makes a draft of each text that such a dialog left in the folder, once it cannot be opened again. */
export function useLeftTexts(folder: string, reachable: (string | undefined)[]): void {
  const { session } = useSession();
  const subjects = reachable.join(' ');
  useEffect(() => {
    for (const subject of keptUnder(folder).filter((one) => !subjects.split(' ').includes(one))) {
      const { text = '', version = '' } = keptFields(folder + subject);
      if (text.trim() !== '') {
        // With this id, tabs that do so at once make one draft.
        unsentWorkOf(session).add({
          text,
          unanswered: { id: version, command: { operation: 'create-draft', text } },
        });
        notify('What you had typed is kept as a draft.');
      }
      forget(folder + subject);
    }
  }, [session, folder, subjects]);
}
