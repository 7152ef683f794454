import { Pencil } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Person } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { Confirm } from '../ui/dialog.js';
import { Field } from '../ui/fields.js';

export function ProfileFields({ name, email }: Partial<Person>): ReactNode {
  return (
    <>
      <Field label="Full name" name="name" maxLength={100} defaultValue={name} />
      <Field
        label="Email"
        name="email"
        inputMode="email"
        defaultValue={email}
        hint="Both are optional. They are the author of landed commits."
      />
    </>
  );
}

export function EditProfile({ person, onSaved }: { person: Person; onSaved: () => void }): ReactNode {
  return (
    <Confirm
      button={{ children: 'Name and email', icon: Pencil }}
      title="Name and email"
      submitLabel="Save"
      isDrastic={false}
      submit={(field) =>
        client
          .updateActor(person.id, { name: field('name') || null, email: field('email') || null })
          .then(onSaved)
      }
    >
      <ProfileFields {...person} />
    </Confirm>
  );
}
