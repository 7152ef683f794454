import { chosenModel } from './model-fields.js';
import type { ReactNode } from 'react';
import { useLocation } from 'wouter';
import { useInventory } from '../api/inventory.js';
import { FormDialog } from '../ui/dialog.js';
import { Field, Select } from '../ui/fields.js';
import { Loaded } from '../ui/states.js';
import { DollarsField, dollarsIn } from '../budgets/budgets.js';
import { chosenIsolation, PlacementFields, whyNoPlacement } from './placement-fields.js';
import { startConversation } from './start-conversation.js';

export function NewConversation({ onClose }: { onClose: () => void }): ReactNode {
  const inventory = useInventory();
  const [, navigate] = useLocation();
  return (
    <FormDialog
      title="New conversation"
      submitLabel="Start"
      keepAs="new-conversation"
      blocked={whyNoPlacement(inventory.value)}
      onClose={onClose}
      submit={async (field) => {
        const placement = {
          seat: field('seat'),
          workspace: field('workspace'),
          isolation: chosenIsolation(field),
          ref: field('ref').trim() || undefined,
          budget: dollarsIn(field('budget')),
          planning: field('planning') === 'on',
          ...chosenModel(field),
        };
        navigate(await startConversation(placement, field('title').trim() || undefined));
      }}
    >
      <Loaded from={inventory}>
        {(offers) => (
          <>
            <PlacementFields choosesModel {...offers} takesRef />
            <Select label="Plan mode" name="planning" defaultValue="off">
              <option value="off">Off</option>
              <option value="on">On: it only reads until you accept its plan</option>
            </Select>
            <Field label="Title" name="title" maxLength={200} placeholder="Taken from your first prompt" />
            <DollarsField label="Budget" name="budget" placeholder="The seat’s, if it has one" />
          </>
        )}
      </Loaded>
    </FormDialog>
  );
}
