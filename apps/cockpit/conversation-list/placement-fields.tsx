import { useState, type ReactNode } from 'react';
import type { Isolation } from '../../../libs/client/index.js';
import { HARNESS_NAMES, POLICY_NAMES, type Inventory } from '../api/inventory.js';
import { Select } from '../ui/fields.js';
import { useKept } from '../ui/kept-form.js';
import { preferred } from './start-conversation.js';

export function SeatField({ seats }: Inventory): ReactNode {
  const first = preferred('seat', seats, useKept('seat'));
  return (
    <fieldset className="field choices">
      <legend>Seat</legend>
      {seats.map(({ id, ready, harness, model, policy, problem }) => (
        <label key={id} className="choice">
          <input type="radio" name="seat" value={id} defaultChecked={id === first} disabled={!ready} />
          <strong>{id}</strong>
          <span>
            {ready
              ? `${id === harness ? model : `${HARNESS_NAMES[harness]}, ${model}`} · ${POLICY_NAMES[policy]}`
              : problem}
          </span>
        </label>
      ))}
    </fieldset>
  );
}

/** Given an isolation to start from, it offers the choice of one wherever a worktree can be made. */
export function WorkspaceField({ workspaces, isolation }: Inventory & { isolation?: Isolation }): ReactNode {
  const [chosen, setChosen] = useState(preferred('workspace', workspaces, useKept('workspace')));
  return (
    <>
      <Select
        label="Workspace"
        name="workspace"
        value={chosen}
        onChange={({ target }) => setChosen(target.value)}
      >
        {workspaces.map(({ id, ready }) => (
          <option key={id} value={id} disabled={!ready}>
            {ready ? id : `${id} (not ready)`}
          </option>
        ))}
      </Select>
      {isolation && workspaces.find(({ id }) => id === chosen)?.git === 'committed' && (
        <Select label="Works in" name="isolation" defaultValue={isolation}>
          <option value="worktree">Its own worktree</option>
          <option value="shared">The shared folder</option>
        </Select>
      )}
    </>
  );
}

export function chosenIsolation(field: (name: string) => string): Isolation | undefined {
  return (field('isolation') || undefined) as Isolation | undefined;
}

export function whyNoPlacement(inventory: Inventory | undefined): string | null {
  if (!inventory) return 'The seats have not loaded yet.';
  if (!inventory.seats.some(({ ready }) => ready)) return 'No seat is ready. The start page says what to do.';
  return inventory.workspaces.some(({ ready }) => ready) ? null : 'No workspace is ready.';
}
