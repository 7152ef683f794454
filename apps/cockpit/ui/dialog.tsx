import { X } from 'lucide-react';
import { useEffect, useState, type ReactNode, type SyntheticEvent } from 'react';
import { Dialog as AriaDialog, Form, Heading, Modal, ModalOverlay } from 'react-aria-components';
import { forget, keep, newKey } from './own-storage.js';
import { useAction } from '../api/use-action.js';
import { Button, type ButtonProps } from './button.js';
import { notify, offerUndo } from './toasts.js';
import { Callout } from './callout.js';
import { KeptForm, keptFields } from './kept-form.js';

interface DialogProps {
  title: string;
  onClose: () => void;
  children: ReactNode;
}

/** How long a dialog's work may take to remove the button that opened it. */
const AFTERMATH_MS = 3000;

/** The focus goes back to what opened a dialog. Where that is gone, as a menu or a removed row is, it stays near. */
function useFocusAfterwards(): void {
  const [opener] = useState(() => {
    const menu = document.activeElement?.closest('[role=menu]');
    return menu
      ? document.getElementById(menu.getAttribute('aria-labelledby') ?? '')
      : document.activeElement;
  });
  useEffect(
    () => () => {
      const rescue = (): void => {
        if (document.activeElement !== document.body) return;
        if (opener instanceof HTMLElement) opener.focus({ preventScroll: true });
        if (document.activeElement === document.body) document.querySelector('main')?.focus();
      };
      const changes = new MutationObserver(() => requestAnimationFrame(rescue));
      changes.observe(document.body, { childList: true, subtree: true });
      requestAnimationFrame(rescue);
      setTimeout(() => changes.disconnect(), AFTERMATH_MS);
    },
    [opener],
  );
}

/** Open for as long as it is rendered. */
export function Dialog({ title, onClose, children }: DialogProps): ReactNode {
  useFocusAfterwards();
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
  const discard = (): void => {
    const fields = keptFields(keepAs);
    finish();
    if (keepAs === undefined || !isKept) return;
    offerUndo('What you had entered is discarded.', () => {
      keep(keepAs, fields);
      notify('It is back. Open the form again to go on.');
    });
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
          <div className="dialog-actions">
            {error && (
              <Callout tone="bad" role="alert">
                {error.message} {error.suggestion}
              </Callout>
            )}
            <Button onPress={discard}>{isKept ? 'Discard' : dismissLabel}</Button>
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

interface ConfirmProps extends Omit<FormDialogProps, 'onClose'> {
  button: ButtonProps;
}

/** A button that asks first, by default for what cannot be undone. */
export function Confirm({ button, ...dialog }: ConfirmProps): ReactNode {
  const [isAsking, setAsking] = useState(false);
  return (
    <>
      <Button {...button} onPress={() => setAsking(true)} />
      {isAsking && <FormDialog isDrastic {...dialog} onClose={() => setAsking(false)} />}
    </>
  );
}
