import type { ReactNode } from 'react';
import { useLocation } from 'wouter';
import { client } from '../api/client.js';
import { useMe } from '../api/me.js';
import { Confirm } from '../ui/dialog.js';
import { Field, Select } from '../ui/fields.js';
import { HOUR_MS, OPERATOR, VIEWER } from './roles.js';

/** For an admin who has no grant. */
export function GetAccess({ conversation }: { conversation: string }): ReactNode {
  const { id: actor } = useMe();
  const [, navigate] = useLocation();
  const grant = async (field: (name: string) => string): Promise<void> => {
    await client.createGrant(conversation, {
      actor,
      capabilities: field('role') === 'Viewer' ? VIEWER : OPERATOR,
      expiresAt: new Date(Date.now() + 24 * HOUR_MS).toISOString(),
      reason: field('reason'),
    });
    navigate(`/conversations/${conversation}`);
  };
  return (
    <Confirm
      button={{ children: 'Get access…', small: true }}
      title="Grant yourself access for a day"
      submitLabel="Grant"
      isDrastic={false}
      submit={grant}
    >
      <Field
        label="Reason"
        name="reason"
        maxLength={500}
        hint="It is kept in the audit log."
        isRequired
        autoFocus
      />
      <Select label="Role" name="role">
        <option>Viewer</option>
        <option>Operator</option>
      </Select>
    </Confirm>
  );
}
