import { ChevronRight, Plus } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { Link } from 'wouter';
import { isPerson, type Actor, type Person } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { useLive } from '../api/use-answer.js';
import { Screen } from '../screen/screen.js';
import { Avatar } from '../ui/avatar.js';
import { Button } from '../ui/button.js';
import { FormDialog } from '../ui/dialog.js';
import { Field } from '../ui/fields.js';
import { keptFields } from '../ui/kept-form.js';
import { Loaded } from '../ui/states.js';
import { ProfileFields } from './profile.js';
import { SecretDialog, type Secret } from './secret-dialog.js';

const ROLES: Record<Actor['role'], string> = {
  member: 'Starts conversations and tasks, which is shell access to the workspaces',
  guest: 'Sees only what is shared with them',
  admin: 'Also manages people and tokens, and can read the raw log',
  auditor: 'Reads the audit, exports and replays, and changes nothing',
  service: 'A program that reports executions or works on tasks',
  host: 'A machine that runs agents',
};
const NAME = /^([A-Za-z0-9][\w.-]*)?$/;

/** A person gets a link, and a program a token. */
async function add({ name, email, ...actor }: Person): Promise<Secret> {
  if (isPerson(actor)) return client.invite({ ...actor, name: name || undefined, email: email || undefined });
  return { owner: actor.id, token: (await client.createActor(actor)).token };
}

export default function PeopleScreen(): ReactNode {
  const actors = useLive(client.listActors);
  const [isAdding, setAdding] = useState(false);
  const [secret, setSecret] = useState<Secret | null>(null);
  return (
    <Screen
      title="People"
      actions={
        <>
          <Link href="/agents" className="button">
            Agents
          </Link>
          <Button tone="primary" icon={Plus} onPress={() => setAdding(true)}>
            Add
          </Button>
        </>
      }
    >
      <Loaded from={actors}>
        {(all) => (
          <ul className="card rows">
            {all.map(({ id, role, name }) => (
              <li key={id}>
                <Link href={`/people/${id}`} className="row">
                  <Avatar actor={id} />
                  <span className="row-main">
                    <strong className="clipped">{id}</strong>
                    {name && <span className="muted clipped">{name}</span>}
                  </span>
                  <span className="muted">{role}</span>
                  <ChevronRight aria-hidden />
                </Link>
              </li>
            ))}
          </ul>
        )}
      </Loaded>
      {isAdding && (
        <FormDialog
          title="Add a person or a program"
          submitLabel="Add"
          keepAs="new-person"
          onClose={() => setAdding(false)}
          submit={(field) =>
            add({
              id: field('id'),
              role: field('role') as Actor['role'],
              name: field('name'),
              email: field('email'),
            })
              .then(setSecret)
              .finally(actors.reload)
          }
        >
          <Field
            label="Name"
            name="id"
            isRequired
            autoFocus
            isCode
            maxLength={64}
            validate={(name) =>
              NAME.test(name)
                ? null
                : 'Start with a letter or a digit, and use no other characters than those above.'
            }
            hint="Letters, digits, dots, dashes and underscores. It cannot be changed."
          />
          <fieldset className="field choices">
            <legend>Role</legend>
            {Object.entries(ROLES).map(([role, meaning]) => (
              <label key={role} className="choice">
                <input
                  type="radio"
                  name="role"
                  value={role}
                  defaultChecked={role === (keptFields('new-person').role ?? 'member')}
                />
                <strong>{role}</strong>
                <span>{meaning}</span>
              </label>
            ))}
          </fieldset>
          <ProfileFields />
        </FormDialog>
      )}
      {secret && !isAdding && <SecretDialog secret={secret} onClose={() => setSecret(null)} />}
    </Screen>
  );
}
