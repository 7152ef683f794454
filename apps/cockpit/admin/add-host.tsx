import { useState, type ReactNode } from 'react';
import type { NewActor } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { useInventory } from '../api/inventory.js';
import { Callout } from '../ui/callout.js';
import { Copyable } from '../ui/copy-button.js';
import { Dialog, FormDialog } from '../ui/dialog.js';
import { Field } from '../ui/fields.js';
import { LOOPBACK } from './secret-dialog.js';

export function AddHost({ onClose }: { onClose: () => void }): ReactNode {
  const [added, setAdded] = useState<NewActor | null>(null);
  const hosts = useInventory().value?.hosts;
  if (!added) {
    return (
      <FormDialog
        title="Add a host"
        submitLabel="Add"
        onClose={onClose}
        onSubmitted={() => undefined}
        submit={async (field) =>
          setAdded(await client.createActor({ id: field('name').trim(), role: 'host' }))
        }
      >
        <Field
          label="Name"
          name="name"
          placeholder="build-box"
          hint="Letters, digits, dots, dashes and underscores."
          isCode
          isRequired
          autoFocus
        />
      </FormDialog>
    );
  }
  const { id, token } = added;
  return (
    <Dialog title={`Start ${id}`} onClose={onClose}>
      <p>
        On that machine, set the model’s key and run this in the repository that agents are to work in. The
        token is shown only now.
      </p>
      <Copyable
        text={`DECKLOG_URL='${location.origin}' DECKLOG_TOKEN=${token} decklog host --name ${id}`}
        label="Copy command"
      />
      {LOOPBACK.test(location.hostname) && (
        <Callout tone="warning">
          This address works only on this machine. Put in one that the host can reach.
        </Callout>
      )}
      {hosts?.some(({ actor }) => actor === id) ? (
        <Callout tone="good" role="status">
          {id} has joined.
        </Callout>
      ) : (
        <Callout role="status">Waiting for {id} to join.</Callout>
      )}
    </Dialog>
  );
}
