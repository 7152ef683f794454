import type { ReactNode } from 'react';
import type { CatalogueItem } from '../../../../libs/client/index.js';
import { client } from '../../api/client.js';
import { HARNESS_NAMES, useInventory } from '../../api/inventory.js';
import {
  chosenIsolation,
  PlacementFields,
  whyNoPlacement,
} from '../../conversation-list/placement-fields.js';
import { useSession } from '../../session/use-session.js';
import { FormDialog } from '../../ui/dialog.js';
import { Loaded } from '../../ui/states.js';

interface ContinueProps {
  item: CatalogueItem;
  branch: string;
  onClose: () => void;
}

export function ContinueDialog({
  item: { conversation, harness },
  branch,
  onClose,
}: ContinueProps): ReactNode {
  const { session } = useSession();
  const inventory = useInventory();
  const offers = inventory.value && {
    ...inventory.value,
    seats: inventory.value.seats.filter((seat) => seat.harness === harness),
  };
  const submit = async (field: (name: string) => string): Promise<void> => {
    const { availability } = await client.imports.continue(conversation, {
      seat: field('seat'),
      workspace: field('workspace'),
      isolation: chosenIsolation(field),
      branch,
    });
    if (availability !== 'available') return;
    // The conversation's own screen says what is wrong, and offers control again.
    await session
      .until(({ status, binding }) => status === 'live' && binding?.state === 'active')
      .then(() => session.takeOver())
      .catch(() => undefined);
  };
  return (
    <FormDialog
      title="Continue this conversation"
      submitLabel="Continue"
      blocked={whyNoPlacement(offers)}
      onClose={onClose}
      submit={submit}
    >
      <p>
        {HARNESS_NAMES[harness]} starts on a copy of the branch that is shown. The original file is left as it
        is.
      </p>
      <Loaded from={{ ...inventory, value: offers }}>
        {/* The work so far is in the folder, and a worktree would start without what is not committed. */}
        {(fitting) => <PlacementFields {...fitting} startsIn="shared" />}
      </Loaded>
    </FormDialog>
  );
}
