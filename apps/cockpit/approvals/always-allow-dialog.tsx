import { useState, type ReactNode } from 'react';
import type { AllowRule, AllowScope, Approval } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { useMe } from '../api/me.js';
import { focusComposer } from '../session/focus-composer.js';
import { useSession } from '../session/use-session.js';
import { whyNot } from '../session/why-not.js';
import { FormDialog } from '../ui/dialog.js';
import { Select } from '../ui/fields.js';
import { Revealed } from '../ui/revealed.js';

const MATCHES = {
  command: 'Only this very command passes, letter for letter, whatever the files that it runs come to hold.',
  host: 'Any program of the agent can then send anything to this host and port.',
};

interface AlwaysAllowDialogProps extends Pick<AllowRule, 'covers' | 'text'> {
  approval: Approval;
  onClose: () => void;
}

export function AlwaysAllowDialog({ approval, covers, text, onClose }: AlwaysAllowDialogProps): ReactNode {
  const { state } = useSession();
  const { isMember } = useMe();
  const [scope, setScope] = useState<AllowScope>('conversation');
  return (
    <FormDialog
      title={`Always allow this ${covers}?`}
      submitLabel="Always allow"
      blocked={whyNot(state, 'approval')}
      onClose={onClose}
      submit={() => client.alwaysAllow(approval, scope).then(focusComposer)}
    >
      <div className="intent call exact" tabIndex={0}>
        <pre>
          <Revealed text={text} />
        </pre>
      </div>
      <Select label="Where" value={scope} onChange={({ target }) => setScope(target.value as AllowScope)}>
        <option value="conversation">In this conversation</option>
        {isMember && (
          <option value="workspace">In the whole workspace {state.binding?.scope.workspace}</option>
        )}
      </Select>
      <p className="muted">
        {MATCHES[covers]}{' '}
        {scope === 'workspace' &&
          'It holds for everyone’s conversations and tasks there, and they can read the rule. '}
        To revoke it, open “Always allowed” under More.
      </p>
    </FormDialog>
  );
}
