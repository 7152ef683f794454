import { useCallback, useState, type ReactNode } from 'react';
import { isPerson, type Grant } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { useMe } from '../api/me.js';
import { useLive } from '../api/use-answer.js';
import { Avatar } from '../ui/avatar.js';
import { Button } from '../ui/button.js';
import { Confirm, Dialog } from '../ui/dialog.js';
import { Field, Select } from '../ui/fields.js';
import { Loaded } from '../ui/states.js';
import { dateAndTime } from '../ui/time.js';
import { HOUR_MS, OPERATOR, VIEWER } from './roles.js';
import { lapses } from './use-why-not-manage.js';
import './sharing.css';

const HOURS_OF = { '1 hour': 1, '1 day': 24, '1 week': 7 * 24, '30 days': 30 * 24, '1 year': 365 * 24 };

export function ShareDialog({
  conversation,
  onClose,
}: {
  conversation: string;
  onClose: () => void;
}): ReactNode {
  const sharing = useLive(
    useCallback(async () => {
      const grants = await client.listGrants(conversation);
      const others = (await client.listActors()).filter(
        (actor) => isPerson(actor) && actor.role !== 'auditor' && actor.id !== grants[0]?.actor,
      );
      return { grants, people: others.map(({ id }) => id) };
    }, [conversation]),
  );
  return (
    <Dialog title="Share" onClose={onClose}>
      <Loaded from={sharing}>
        {({ grants, people }) => (
          <>
            <Invitation conversation={conversation} people={people} onShared={sharing.reload} />
            <ul className="card rows" aria-label="People with access">
              {grants.map((grant, index) => (
                <GrantRow key={grant.id} grant={grant} isCreator={index === 0} onRevoked={sharing.reload} />
              ))}
            </ul>
          </>
        )}
      </Loaded>
    </Dialog>
  );
}

interface InvitationProps {
  conversation: string;
  people: string[];
  onShared: () => void;
}

function Invitation({ conversation, people, onShared }: InvitationProps): ReactNode {
  const [actor, setActor] = useState('');
  const [role, setRole] = useState('Viewer');
  const [hours, setHours] = useState(HOURS_OF['1 week']);
  const [reason, setReason] = useState('');
  const isSelf = actor === useMe().id;
  const share = async (): Promise<void> => {
    const capabilities = role === 'Viewer' ? VIEWER : OPERATOR;
    const expiresAt = new Date(Date.now() + hours * HOUR_MS).toISOString();
    await client.createGrant(conversation, {
      actor,
      capabilities,
      expiresAt,
      reason: isSelf ? reason : undefined,
    });
    setActor('');
    onShared();
  };
  if (people.length === 0)
    return <p>There is nobody to share with yet. An admin adds people under “People”.</p>;
  return (
    <div className="invitation">
      <Select label="Person" value={actor} onChange={({ target }) => setActor(target.value)}>
        <option value="">Choose…</option>
        {people.map((id) => (
          <option key={id}>{id}</option>
        ))}
      </Select>
      <Select label="Role" value={role} onChange={({ target }) => setRole(target.value)}>
        <option>Viewer</option>
        <option>Operator</option>
      </Select>
      <Select label="Lasts" value={hours} onChange={({ target }) => setHours(Number(target.value))}>
        {Object.entries(HOURS_OF).map(([name, value]) => (
          <option key={name} value={value}>
            {name}
          </option>
        ))}
      </Select>
      {isSelf && (
        <Field label="Reason, for the audit log" maxLength={500} value={reason} onChange={setReason} />
      )}
      <p className="muted">
        {role === 'Viewer'
          ? 'A viewer sees the whole conversation, and changes nothing.'
          : 'An operator can take control, and so run any command in the workspace.'}
      </p>
      <Button tone="primary" blocked={actor ? null : 'Choose a person first.'} action={share}>
        Share
      </Button>
    </div>
  );
}

interface GrantRowProps {
  grant: Grant;
  /** The creator's grant is the first, and cannot be revoked. */
  isCreator: boolean;
  onRevoked: () => void;
}

function GrantRow({ grant, isCreator, onRevoked }: GrantRowProps): ReactNode {
  return (
    <li className="row">
      <Avatar actor={grant.actor} />
      <div className="row-main">
        <strong className="clipped">{grant.actor}</strong>
        <span className="muted">
          {isCreator ? 'Started this conversation' : roleOf(grant)}
          {lapses(grant) && `, until ${dateAndTime(grant.expiresAt)}`}
        </span>
      </div>
      {!isCreator && (
        <Confirm
          button={{ children: 'Revoke', small: true }}
          title={`End ${grant.actor}’s access?`}
          submitLabel="Revoke"
          submit={() => client.revokeGrant(grant.scope.conversation, grant.id).then(onRevoked)}
        >
          <p>The conversation closes for them at once. If they have control, they lose it.</p>
        </Confirm>
      )}
    </li>
  );
}

function roleOf({ capabilities }: Grant): string {
  if (capabilities.length === OPERATOR.length) return 'Operator';
  return capabilities.join() === VIEWER.join() ? 'Viewer' : `May ${capabilities.join(', ')}`;
}
