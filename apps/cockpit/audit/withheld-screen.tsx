import { EyeOff } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { Link } from 'wouter';
import { client } from '../api/client.js';
import { useLive } from '../api/use-answer.js';
import { Screen } from '../screen/screen.js';
import { Callout } from '../ui/callout.js';
import { Confirm } from '../ui/dialog.js';
import { Field } from '../ui/fields.js';
import { count } from '../ui/quantities.js';
import { Empty, Rows } from '../ui/states.js';
import { Moment } from '../ui/time.js';

export default function WithheldScreen(): ReactNode {
  const withholdings = useLive(client.audit.listWithholdings);
  const [matches, setMatches] = useState<string | null>(null);
  const withhold = async (secret: string, reason: string): Promise<void> => {
    const { places, complete } = await client.audit.withhold(secret, reason);
    setMatches(`It matched ${complete ? '' : 'at least '}${count(places, 'place')}.`);
    withholdings.reload();
  };
  return (
    <Screen
      title="Withheld secrets"
      subtitle={<Link href="/audit">Audit</Link>}
      actions={
        <Confirm
          button={{ children: 'Withhold', tone: 'primary', icon: EyeOff }}
          isDrastic={false}
          title="Withhold a secret"
          submitLabel="Withhold"
          submit={(field) => withhold(field('secret'), field('reason'))}
        >
          <Field
            label="Secret"
            name="secret"
            rows={3}
            isRequired
            isCode
            autoFocus
            hint="Exactly as it was pasted."
          />
          <Field label="Reason" name="reason" maxLength={500} hint="Kept in the audit log." />
          <Callout tone="warning">
            Its bytes stay in the store and in backups. Revoke it where it was issued.
          </Callout>
        </Confirm>
      }
    >
      {matches && <Callout role="status">{matches}</Callout>}
      <Rows
        from={withholdings}
        empty={
          <Empty icon={EyeOff} title="Nothing is withheld">
            <p>If someone pastes a secret, you can hide it from every reader, wherever it was repeated.</p>
          </Empty>
        }
      >
        {({ id, reason, by, at }) => (
          <li key={id} className="row">
            <span className="row-main">
              <strong className="clipped">{reason || 'No reason was given'}</strong>
              <span className="byline">
                {by} <Moment at={at} />
              </span>
            </span>
            <Confirm
              button={{ children: 'Lift', small: true }}
              title="Lift this withholding?"
              submitLabel="Lift"
              submit={() => client.audit.liftWithholding(id).then(withholdings.reload)}
            >
              <p>Everyone who may see where the secret stands will see it again.</p>
            </Confirm>
          </li>
        )}
      </Rows>
    </Screen>
  );
}
