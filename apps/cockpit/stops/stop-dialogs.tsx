import type { ReactNode } from 'react';
import { client } from '../api/client.js';
import { useSession } from '../session/use-session.js';
import { whyNot } from '../session/why-not.js';
import { FormDialog } from '../ui/dialog.js';
import { Field } from '../ui/fields.js';

interface Closable {
  onClose: () => void;
}

export function ForceStopDialog({ onClose }: Closable): ReactNode {
  const { session, state } = useSession();
  return (
    <FormDialog
      title="Force-stop the agent?"
      submitLabel="Force-stop"
      isDrastic
      blocked={whyNot(state, 'force-stop')}
      onClose={onClose}
      submit={() => session.forceStop()}
    >
      <p>
        This ends the agent and every process that it started, background ones too. A command that is running
        is cut off, and may leave its work half done.
      </p>
      <p className="muted">Waiting prompts come back as drafts. The history stays, and you can resume.</p>
    </FormDialog>
  );
}

export function AttestDialog({ onClose }: Closable): ReactNode {
  const { session } = useSession();
  return (
    <FormDialog
      title="Attest that the processes are gone"
      submitLabel="Attest"
      keepAs={`${session.conversation}/attestation`}
      isDrastic
      onClose={onClose}
      submit={(field) => client.attestStopped(session.conversation, field('statement'))}
    >
      <p>
        Do this only after you have looked on the host. Your statement is logged under your name and is not a
        proof. If you are wrong, two agents may work in one workspace.
      </p>
      <Field label="How did you check?" name="statement" rows={3} maxLength={2000} isRequired autoFocus />
    </FormDialog>
  );
}

export function ResetDialog({ onClose }: Closable): ReactNode {
  const { session } = useSession();
  return (
    <FormDialog
      title="The agent’s own history is gone"
      submitLabel="Reset and resume"
      isDrastic
      onClose={onClose}
      submit={() => client.resetNativeSession(session.conversation).then(() => session.recover())}
    >
      <p>
        The file in which the agent kept this conversation is missing on its host. Decklog’s record is whole,
        but after a reset the agent will not remember any of it.
      </p>
    </FormDialog>
  );
}
