import { useEffect } from 'react';
import { useSearchParams } from 'wouter';
import { useSession } from '../../session/use-session.js';
import { notifyFailure } from '../../ui/toasts.js';

/** Keeps the transcript on the branch that the address names, so that a link or a reload leads to it. Gives the way to switch. */
export function useBranch(): (branch: string) => void {
  const { session, state } = useSession();
  const [query, setQuery] = useSearchParams();
  const wanted = query.get('branch') ?? state.binding?.branch;
  const shown = state.transcript.branch;
  useEffect(() => {
    if (wanted && shown !== null && shown !== wanted) session.showBranch(wanted).catch(notifyFailure);
  }, [session, wanted, shown]);
  return (branch) => setQuery({ branch });
}
