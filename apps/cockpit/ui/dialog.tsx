import { X } from 'lucide-react';
import { useState, type ReactNode, type SyntheticEvent } from 'react';
import { Dialog as AriaDialog, Form, Heading, Modal, ModalOverlay } from 'react-aria-components';
import { forget, keep, newKey } from './own-storage.js';
import { useAction } from '../api/use-action.js';
import { Button } from './button.js';
import { Callout } from './callout.js';
import { KeptForm, keptFields } from './kept-form.js';

interface DialogProps {
  title: string;
  onClose: () => void;
  children: ReactNode;
}

/** Open for as long as it is rendered. */
export function Dialog({ title, onClose, children }: DialogProps): ReactNode {
  return (
    <ModalOverlay className="backdrop" isOpen onOpenChange={onClose}>
      <Modal className="modal">
        <AriaDialog className="dialog">
          <div className="dialog-head">
            <Heading slot="title">{title}</Heading>
            <Button tone="quiet" icon={X} iconOnly="always" onPress={onClose}>
              Close
            </Button>
          </div>
          {children}
        </AriaDialog>
      </Modal>
    </ModalOverlay>
  );
}

interface FormDialogProps extends DialogProps {
  submitLabel: string;
  dismissLabel?: string;
  /** What is entered is kept under this key, however the dialog goes, until it is submitted or discarded. */
  keepAs?: string;
  /** Called in place of `onClose`. */
  onSubmitted?: () => void;
  isDrastic?: boolean;
  blocked?: string | null;
  /** Gets the text of a named field. The dialog closes once this succeeds, and shows why if it does not. */
  submit: (field: (name: string) => string) => Promise<unknown>;
}

export function FormDialog({
  submitLabel,
  dismissLabel = 'Cancel',
  keepAs,
  onSubmitted,
  isDrastic,
  blocked,
  submit,
  children,
  ...dialog
}: FormDialogProps): ReactNode {
  const { run, isPending, error } = useAction();
  const [isKept, setKept] = useState(() => 'version' in keptFields(keepAs));
  const keepChange = ({ target }: SyntheticEvent): void => {
    if (keepAs === undefined) return;
    const { name, value } = target as HTMLInputElement;
    keep(keepAs, { ...keptFields(keepAs), [name]: value, version: newKey() });
    setKept(true);
  };
  const finish = (close = dialog.onClose): void => {
    if (keepAs !== undefined) forget(keepAs);
    close();
  };
  return (
    <Dialog {...dialog}>
      <div onChange={keepChange}>
        <Form
          className="form"
          onSubmit={(event) => {
            event.preventDefault();
            const fields = new FormData(event.currentTarget);
            if (!blocked)
              run(() => submit((name) => (fields.get(name) ?? '') as string).then(() => finish(onSubmitted)));
          }}
        >
          <KeptForm value={keepAs}>{children}</KeptForm>
          {error && (
            <Callout tone="bad" role="alert">
              {error.message} {error.suggestion}
            </Callout>
          )}
          <div className="dialog-actions">
            <Button onPress={finish}>{isKept ? 'Discard' : dismissLabel}</Button>
            <Button
              type="submit"
              tone={isDrastic ? 'danger' : 'primary'}
              blocked={blocked}
              isPending={isPending}
            >
              {submitLabel}
            </Button>
          </div>
        </Form>
      </div>
    </Dialog>
  );
}
