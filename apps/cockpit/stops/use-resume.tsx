import { useState, type ReactNode } from 'react';
import { RejectedError } from '../../../libs/client/index.js';
import { useSession } from '../session/use-session.js';
import { whyNot } from '../session/why-not.js';
import { ResetDialog } from './stop-dialogs.js';

interface Resume {
  isStopped: boolean;
  /** Why a prompt cannot be sent, even by resuming first. */
  whyNotSend: string | null;
  resumeIfStopped: () => Promise<void>;
  /** Render it. It offers the way out when the agent's own history turns out to be gone. */
  resetDialog: ReactNode;
}

export function useResume(): Resume {
  const { session, state } = useSession();
  const [isHistoryGone, setHistoryGone] = useState(false);
  const isStopped = state.binding?.state === 'stopped';
  return {
    isStopped,
    whyNotSend: whyNot(state, isStopped ? 'recover' : 'prompt'),
    resumeIfStopped: async () => {
      if (session.state.binding?.state !== 'stopped') return;
      await session.recover().catch((error: unknown) => {
        if (!(error instanceof RejectedError && error.reasonCode === 'native-session-missing')) throw error;
        setHistoryGone(true);
        throw new DOMException(error.message, 'AbortError');
      });
    },
    resetDialog: isHistoryGone && <ResetDialog onClose={() => setHistoryGone(false)} />,
  };
}
