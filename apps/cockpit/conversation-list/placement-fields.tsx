import { ModelFields } from './model-fields.js';
import { useState, type ReactNode } from 'react';
import type { Isolation } from '../../../libs/client/index.js';
import { HARNESS_NAMES, POLICY_NAMES, type Inventory } from '../api/inventory.js';
import { Field, Select } from '../ui/fields.js';
import { useKept } from '../ui/kept-form.js';
import { bestIsolation, ISOLATION_MEANINGS, preferred } from './start-conversation.js';

interface PlacementProps extends Inventory {
  /** What to offer first where a worktree can be made. */
  startsIn?: Isolation;
  /** Whether a worktree can start from a branch, a tag, a commit or a pull request. */
  takesRef?: boolean;
  choosesModel?: boolean;
}

/** Where an agent is to work, and which. */
export function PlacementFields({
  seats,
  workspaces,
  choosesModel,
  startsIn = 'worktree',
  takesRef,
}: PlacementProps): ReactNode {
  const [wanted, setWanted] = useState(useKept('isolation') ?? startsIn);
  const [chosen, setChosen] = useState(useKept('workspace'));
  const workspace = preferred('workspace', workspaces, chosen);
  const canIsolate = bestIsolation(workspaces, workspace) === 'worktree';
  const { cloned, base } = workspaces.find(({ id }) => id === workspace) ?? {};
  const isolation = cloned || (canIsolate && wanted === 'worktree') ? 'worktree' : 'shared';
  const [chosenSeat, setSeat] = useState(useKept('seat'));
  const seat = preferred('seat', seats, chosenSeat);
  return (
    <>
      <div className="field-pair">
        <WorkspaceField workspaces={workspaces} value={workspace} onChange={setChosen} />
        <Select
          label="Works in"
          name="isolation"
          value={isolation}
          onChange={({ target }) => setWanted(target.value)}
        >
          <option value="worktree" disabled={!canIsolate}>
            A worktree
          </option>
          <option value="shared" disabled={cloned}>
            The folder
          </option>
        </Select>
        <p className="muted">
          {ISOLATION_MEANINGS[isolation]} {!canIsolate && 'A worktree needs a git repository with a commit.'}
        </p>
      </div>
      {takesRef && isolation === 'worktree' && (
        <Field
          label="Starts from"
          name="ref"
          maxLength={255}
          isCode
          placeholder={base ?? (cloned ? 'The default branch' : 'The last commit')}
          hint="A branch, a tag, a commit, or a pull request as #12. It is fetched first."
        />
      )}
      <fieldset className="field choices">
        <legend>Seat</legend>
        {seats.map(({ id, ready, harness, model, problem, ...offer }) => (
          <label key={id} className="choice">
            <input
              type="radio"
              name="seat"
              value={id}
              checked={id === seat}
              disabled={!ready}
              onChange={() => setSeat(id)}
            />
            <strong>
              {id} <Sandboxed seat={offer} />
            </strong>
            <span>
              {ready
                ? `${id === harness ? model : `${HARNESS_NAMES[harness]}, ${model}`} · ${POLICY_NAMES[(isolation === 'worktree' && offer.worktreePolicy) || offer.policy]}`
                : problem}
            </span>
          </label>
        ))}
      </fieldset>
      {choosesModel && <ModelFields seat={seats.find(({ id }) => id === seat)} />}
    </>
  );
}

interface WorkspaceProps extends Pick<Inventory, 'workspaces'> {
  value?: string;
  onChange?: (workspace: string) => void;
}

export function WorkspaceField({ workspaces, value, onChange }: WorkspaceProps): ReactNode {
  return (
    <Select
      label="Workspace"
      name="workspace"
      {...(onChange ? { value } : { defaultValue: preferred('workspace', workspaces) })}
      onChange={({ target }) => onChange?.(target.value)}
    >
      {workspaces.map(({ id, ready }) => (
        <option key={id} value={id} disabled={!ready}>
          {ready ? id : `${id} (not ready)`}
        </option>
      ))}
    </Select>
  );
}

export function Sandboxed({ seat }: { seat: Pick<Inventory['seats'][number], 'isolation'> }): ReactNode {
  return (
    <small className="sandboxed" data-tone={seat.isolation === 'sandbox' ? 'good' : 'neutral'}>
      {seat.isolation === 'sandbox' ? 'Sandboxed' : 'No sandbox'}
    </small>
  );
}

export function chosenIsolation(field: (name: string) => string): Isolation | undefined {
  return (field('isolation') || undefined) as Isolation | undefined;
}

export function whyNoPlacement(inventory: Inventory | undefined): string | null {
  if (!inventory) return 'The seats have not loaded yet.';
  if (!inventory.seats.some(({ ready }) => ready)) return 'No seat is ready. Home says what to do.';
  return inventory.workspaces.some(({ ready }) => ready) ? null : 'No workspace is ready.';
}
