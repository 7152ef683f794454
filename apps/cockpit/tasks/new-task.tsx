import { chosenModel } from '../conversation-list/model-fields.js';
import { useState, type ReactNode } from 'react';
import { useLocation } from 'wouter';
import { client } from '../api/client.js';
import { useInventory } from '../api/inventory.js';
import {
  chosenIsolation,
  PlacementFields,
  whyNoPlacement,
  WorkspaceField,
} from '../conversation-list/placement-fields.js';
import { FormDialog } from '../ui/dialog.js';
import { Field, Select } from '../ui/fields.js';
import { keptFields } from '../ui/kept-form.js';
import type { Task } from '../../../libs/client/index.js';
import { keep, newKey } from '../ui/own-storage.js';
import { Loaded } from '../ui/states.js';
import { DollarsField, dollarsIn } from '../budgets/budgets.js';

/** Gives the key under which the form is kept. For a task that is submitted again, it starts as that one was. */
function formFor(like: Task | undefined): string {
  if (!like) return 'new-task';
  const key = `task-again/${like.id}`;
  const { title, prompt, kind, seat, workspace, isolation, ref } = like;
  const limits = { minutes: String(Math.ceil(like.timeoutSeconds / 60)), attempts: String(like.maxAttempts) };
  const checks = like.checks.join('\n');
  keep(key, {
    title,
    prompt,
    checks,
    kind,
    seat,
    workspace,
    isolation,
    ref,
    ...limits,
    model: like.model,
    thinking: like.thinking,
    rounds: String(like.fixRounds),
    budget: String(like.budget),
    after: like.after.join(' '),
    land: like.land,
    version: newKey(),
    ...keptFields(key),
  });
  return key;
}

export function NewTask({ like, onClose }: { like?: Task; onClose: () => void }): ReactNode {
  const [form] = useState(() => formFor(like));
  const inventory = useInventory();
  const [kind, setKind] = useState<'cli' | 'api'>(() => (keptFields(form).kind === 'api' ? 'api' : 'cli'));
  const [, navigate] = useLocation();

  const submit = async (field: (name: string) => string): Promise<void> => {
    const number = (name: string, unit = 1): number | undefined =>
      field(name) ? Number(field(name)) * unit : undefined;
    const checks = field('checks')
      .split('\n')
      .map((line) => line.trim())
      .filter(Boolean);
    const earlier = field('after').match(/[^\s,]+/g) ?? [];
    const task = await client.submitTask(
      {
        title: field('title'),
        prompt: field('prompt'),
        checks: [...new Set(checks)],
        kind,
        seat: field('seat') || undefined,
        workspace: field('workspace') || undefined,
        isolation: chosenIsolation(field),
        ref: field('ref').trim() || undefined,
        ...chosenModel(field),
        timeoutSeconds: number('minutes', 60),
        maxAttempts: number('attempts'),
        fixRounds: number('rounds'),
        budget: dollarsIn(field('budget')),
        after: [...new Set(await Promise.all(earlier.map((name) => client.resolveId(name, 'task'))))],
        land: (['base', 'pr'] as const).find((way) => way === field('land')),
      },
      // Submitting it again unchanged, after a lost answer or a reload, must not make a second task.
      { idempotencyKey: keptFields(form).version },
    );
    navigate(`/tasks/${task.id}`);
  };

  return (
    <FormDialog
      title="New task"
      submitLabel="Submit"
      keepAs={form}
      blocked={kind === 'cli' ? whyNoPlacement(inventory.value) : null}
      onClose={onClose}
      submit={submit}
    >
      <Field label="Title" name="title" maxLength={200} isRequired autoFocus />
      <Field label="Prompt" name="prompt" rows={3} isRequired />
      <Field
        label="Checks"
        name="checks"
        rows={2}
        isCode
        placeholder="npm test"
        hint="One command a line. The task is completed only if each exits with 0."
      />
      <Select
        label="Run by"
        name="kind"
        value={kind}
        onChange={({ target }) => setKind(target.value as typeof kind)}
      >
        <option value="cli">An agent</option>
        <option value="api">One model call</option>
      </Select>
      <Loaded from={inventory}>
        {(offers) =>
          kind === 'cli' ? (
            <PlacementFields choosesModel {...offers} takesRef />
          ) : (
            <WorkspaceField workspaces={offers.workspaces} />
          )
        }
      </Loaded>
      <div className="field-pair">
        <Limit label="Minutes allowed" name="minutes" most={24 * 60} />
        <Limit label="Attempts at most" name="attempts" most={10} />
      </div>
      <div className="field-pair">
        <DollarsField label="Budget" name="budget" placeholder="Default" />
        {kind === 'cli' && <Limit label="Fix rounds" name="rounds" least={0} most={20} />}
      </div>
      <Field
        label="After"
        name="after"
        isCode
        hint="The ids of tasks to wait for. It starts from their work."
      />
      {kind === 'cli' && (
        <Select label="Once it is completed" name="land" defaultValue="keep">
          <option value="keep">Leave its work for review</option>
          <option value="base">Land it</option>
          <option value="pr">Open a pull request</option>
        </Select>
      )}
    </FormDialog>
  );
}

function Limit({
  least = 1,
  most,
  ...field
}: {
  label: string;
  name: string;
  least?: number;
  most: number;
}): ReactNode {
  const fits = (text: string): boolean =>
    text === '' || (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most);
  return (
    <Field
      {...field}
      inputMode="numeric"
      placeholder="Default"
      validate={(text) => (fits(text) ? null : `Give a whole number from ${least} to ${most}.`)}
    />
  );
}
