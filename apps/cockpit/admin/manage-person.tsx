import { UserCog, UserX } from 'lucide-react';
import { useCallback, type ReactNode } from 'react';
import { Link } from 'wouter';
import { PERSON_ROLES, removalInWords, type Person, type Removal } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { useMe } from '../api/me.js';
import { useAnswer, useLive } from '../api/use-answer.js';
import { Callout } from '../ui/callout.js';
import { Confirm } from '../ui/dialog.js';
import { Select } from '../ui/fields.js';
import { Loaded } from '../ui/states.js';

const useRemoval = (id: string): (() => Promise<Removal>) => useCallback(() => client.getRemoval(id), [id]);

export function ManagePerson({
  person: { id, role },
  onChanged,
}: {
  person: Person;
  onChanged: () => void;
}): ReactNode {
  return (
    <>
      <Confirm
        button={{ children: 'Change role', icon: UserCog }}
        title={`Change ${id}’s role`}
        submitLabel="Change"
        isDrastic={false}
        submit={(field) =>
          client.updateActor(id, { role: field('role') as (typeof PERSON_ROLES)[number] }).then(onChanged)
        }
      >
        <Select label="Role" name="role" defaultValue={role}>
          {PERSON_ROLES.map((one) => (
            <option key={one}>{one}</option>
          ))}
        </Select>
        <p>It holds at once. Their running agents, and the tokens that they made, go on.</p>
      </Confirm>
      <Confirm
        button={{ children: 'Remove…', icon: UserX }}
        title={`Remove ${id} for good?`}
        submitLabel="Remove"
        submit={(field) => client.removeActor(id, field('heir') || undefined).then(onChanged)}
      >
        <Plan id={id} />
      </Confirm>
    </>
  );
}

function Plan({ id }: { id: string }): ReactNode {
  const { id: me } = useMe();
  const people = useAnswer(client.listActors).value ?? [];
  const heirs = people.filter(
    (one) => ['admin', 'member'].includes(one.role) && one.id !== id && one.id !== me,
  );
  return (
    <>
      <Loaded from={useAnswer(useRemoval(id))}>
        {(removal) => (
          <div>
            {removalInWords(removal).map((line) => (
              <p key={line}>{line}</p>
            ))}
          </div>
        )}
      </Loaded>
      <Select label="Hand their conversations to" name="heir">
        {id !== me && <option>{me}</option>}
        {heirs.map((heir) => (
          <option key={heir.id}>{heir.id}</option>
        ))}
      </Select>
    </>
  );
}

/** What is left to do by hand. */
export function Removed({ id }: { id: string }): ReactNode {
  return (
    <Loaded from={useLive(useRemoval(id))}>
      {({ toReplace }) => (
        <>
          <Callout tone="good" title={`${id} is removed`}>
            If they knew the admin token, <Link href="/people/admin">replace it</Link>.
          </Callout>
          {toReplace.length > 0 && (
            <Callout tone="warning" title="They may know these tokens, which still work. Replace each.">
              {toReplace.map((token) => (
                <p key={token.id}>
                  <Link href={`/people/${token.actor}`}>{token.actor}</Link>: {token.label}
                </p>
              ))}
            </Callout>
          )}
        </>
      )}
    </Loaded>
  );
}
