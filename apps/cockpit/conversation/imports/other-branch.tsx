import './imports.css';
import { useCallback, type ReactNode } from 'react';
import { useSearchParams } from 'wouter';
import { client } from '../../api/client.js';
import { useAnswer } from '../../api/use-answer.js';
import { useSession } from '../../session/use-session.js';
import { OutlineBar } from './outline-bar.js';
import { useBranch } from './use-branch.js';

/** A search hit can lead to a branch that an import left behind when it was continued. This shows it, and the way back. */
export function OtherBranch(): ReactNode {
  const { binding, transcript } = useSession().state;
  const named = useSearchParams()[0].get('branch');
  const isElsewhere = binding && [named, transcript.branch].some((one) => one && one !== binding.branch);
  return isElsewhere && <BranchChooser />;
}

function BranchChooser(): ReactNode {
  const { session, state } = useSession();
  const showBranch = useBranch();
  const outline = useAnswer(useCallback(() => client.imports.outline(session.conversation), [session])).value;
  const { branch } = state.transcript;
  return outline && branch !== null && <OutlineBar outline={outline} shown={branch} onShow={showBranch} />;
}
