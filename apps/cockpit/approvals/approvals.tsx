import './approvals.css';
import { useState, type ReactNode } from 'react';
import type { Approval } from '../../../libs/client/index.js';
import { PromptDialog, useLeftTexts } from '../session/prompt-dialog.js';
import { useSession } from '../session/use-session.js';
import { whyNot } from '../session/why-not.js';
import { Field } from '../ui/fields.js';
import { ApprovalCard } from './approval-card.js';

/** One at a time, each in a new card, so that no focus or half-made click carries over to the next. */
export function Approvals(): ReactNode {
  const { session, state } = useSession();
  const [first, ...others] = state.approvals;
  // A change of control replaces an approval, but not its decision.
  const [explained, setExplained] = useState<Approval>();
  const asked = state.approvals.find(({ decision }) => decision === explained?.decision);
  const folder = `${session.conversation}/denial/`;
  useLeftTexts(folder, [explained?.decision, ...state.approvals.map(({ decision }) => decision)]);
  return (
    <>
      {first && (
        <ApprovalCard
          key={first.id}
          approval={first}
          waiting={others.length}
          onExplain={() => setExplained(first)}
        />
      )}
      {explained && (
        <PromptDialog
          title="Deny and explain"
          submitLabel="Deny and send"
          keepAs={folder + explained.decision}
          blocked={whyNot(state, 'approval') ?? whyNot(state, 'prompt')}
          whyTooLate={asked ? null : 'This call no longer waits for an answer.'}
          onClose={() => setExplained(undefined)}
          deliver={(draft) => session.denyAndExplain(asked ?? explained, draft)}
        >
          <Field
            label="What should the agent do instead?"
            name="text"
            rows={4}
            isRequired
            autoFocus
            hint="The turn is interrupted, and this is sent as the next prompt."
          />
        </PromptDialog>
      )}
    </>
  );
}
