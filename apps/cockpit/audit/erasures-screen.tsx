import { Eraser } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { Link } from 'wouter';
import {
  certificateInWords,
  lossesOf,
  partInWords,
  type Erasure,
  type ErasurePlan,
} from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { useLive } from '../api/use-answer.js';
import { Screen } from '../screen/screen.js';
import { Badge } from '../ui/badge.js';
import { Callout } from '../ui/callout.js';
import { Confirm, FormDialog } from '../ui/dialog.js';
import { Field } from '../ui/fields.js';
import { Empty, Rows } from '../ui/states.js';
import { Moment } from '../ui/time.js';
import './audit.css';

const POLL_MS = 2000;

export default function ErasuresScreen(): ReactNode {
  const erasures = useLive(client.audit.listErasures, POLL_MS);
  const { reload } = erasures;
  const [plan, setPlan] = useState<ErasurePlan | null>(null);
  return (
    <Screen
      title="Erasures"
      subtitle={<Link href="/audit">Audit</Link>}
      actions={
        <Confirm
          button={{ children: 'Erase', tone: 'primary', icon: Eraser }}
          isDrastic={false}
          title="What should be erased?"
          submitLabel="See what would go"
          submit={async (field) => setPlan(await client.audit.planErasure(idIn(field('id'))))}
        >
          <Field
            label="Id"
            name="id"
            isRequired
            isCode
            autoFocus
            hint="Of a conversation, task or execution. Its address will do."
          />
        </Confirm>
      }
    >
      <Rows
        from={erasures}
        empty={
          <Empty icon={Eraser} title="Nothing has been erased">
            <p>
              For a leaked secret or a legal demand, you can remove a conversation, task or execution for
              good.
            </p>
          </Empty>
        }
      >
        {(erasure) => <ErasureRow key={erasure.id} erasure={erasure} reload={reload} />}
      </Rows>
      {plan && (
        <FormDialog
          title={`Erase this ${plan.type} for good?`}
          submitLabel="Erase for good"
          isDrastic
          onClose={() => setPlan(null)}
          submit={(field) => client.audit.erase(plan.id, field('reason')).then(reload)}
        >
          <p className="erasure">
            <strong>{plan.title}</strong> <code>{plan.id}</code>
          </p>
          <Lines heading="With it go:" lines={lossesOf(plan)} />
          <Lines heading="These are not erased:" lines={plan.copies} />
          <Field
            label="Reason"
            name="reason"
            maxLength={500}
            hint="Kept for good, so do not quote what is erased."
          />
          <Callout tone="warning">Backups and exports from before now still hold it.</Callout>
        </FormDialog>
      )}
    </Screen>
  );
}

function idIn(idOrAddress: string): string {
  return /\/(?:conversation|task|execution)s\/([^/?#]+)/.exec(idOrAddress)?.[1] ?? idOrAddress.trim();
}

function Lines({ heading, lines }: { heading: string; lines: string[] }): ReactNode {
  return (
    lines.length > 0 && (
      <div className="erasure">
        {heading}
        <ul>
          {lines.map((line) => (
            <li key={line}>{line}</li>
          ))}
        </ul>
      </div>
    )
  );
}

function ErasureRow({ erasure, reload }: { erasure: Erasure; reload: () => void }): ReactNode {
  const { id, type, state, by, at, reason, certificate, parts } = erasure;
  return (
    <li className="row">
      <div className="row-main erasure">
        <strong>{reason || 'No reason was given'}</strong>
        <span className="byline">
          {by} <Moment at={at} />
        </span>
        <span>
          The {type} <code>{id}</code>
        </span>
        {parts
          .filter((part) => part.state !== 'erased')
          .map((part) => (
            <p key={part.id}>
              {partInWords(part)}{' '}
              {part.problem !== null && part.type !== 'log' && (
                <Confirm
                  button={{ children: 'Write off', small: true }}
                  title={`Stop waiting for this ${part.type}?`}
                  submitLabel="Write off"
                  submit={() => client.audit.writeOff(id, part.id).then(reload)}
                >
                  <p>
                    Do this only if its disk is gone for good. Should it come back, it still does its part.
                  </p>
                </Confirm>
              )}
            </p>
          ))}
        {certificate && (
          <details>
            <summary>Certificate</summary>
            {certificateInWords(certificate).map((line) => (
              <p key={line}>{line}</p>
            ))}
          </details>
        )}
      </div>
      <Badge
        tone={state === 'pending' ? 'warning' : 'neutral'}
        label={state === 'pending' ? 'Pending' : 'Erased'}
      />
    </li>
  );
}
