import { X } from 'lucide-react';
import type { ReactNode } from 'react';
import { Dialog as AriaDialog, Form, Heading, Modal, ModalOverlay } from 'react-aria-components';
import { useAction } from '../api/use-action.js';
import { Button } from './button.js';
import { Callout } from './callout.js';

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
  isDrastic?: boolean;
  blocked?: string | null;
  /** Gets the text of a named field. The dialog closes once this succeeds, and shows why if it does not. */
  submit: (field: (name: string) => string) => Promise<unknown>;
}

export function FormDialog({
  submitLabel,
  dismissLabel = 'Cancel',
  isDrastic,
  blocked,
  submit,
  children,
  ...dialog
}: FormDialogProps): ReactNode {
  const { run, isPending, error } = useAction();
  return (
    <Dialog {...dialog}>
      <Form
        className="form"
        onSubmit={(event) => {
          event.preventDefault();
          const fields = new FormData(event.currentTarget);
          if (!blocked) run(() => submit((name) => (fields.get(name) ?? '') as string).then(dialog.onClose));
        }}
      >
        {children}
        {error && (
          <Callout tone="bad" role="alert">
            {error.message} {error.suggestion}
          </Callout>
        )}
        <div className="dialog-actions">
          <Button onPress={dialog.onClose}>{dismissLabel}</Button>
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
    </Dialog>
  );
}
