import { useCallback, type ReactNode } from 'react';
import { DecklogError, dollars, spentInWords } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { useAnswer, useLive } from '../api/use-answer.js';
import { Confirm, FormDialog } from '../ui/dialog.js';
import { Facts } from '../ui/facts.js';
import { Field } from '../ui/fields.js';
import { Loaded } from '../ui/states.js';

const REFRESH_MS = 10_000;

interface DollarsProps {
  label: string;
  name: string;
  value?: number | null;
  /** What an empty field means. */
  placeholder: string;
}

export function DollarsField({ label, value, ...field }: DollarsProps): ReactNode {
  return (
    <Field
      {...field}
      label={`${label}, in dollars`}
      inputMode="decimal"
      defaultValue={value?.toString()}
      validate={(text) =>
        text.trim() === '' || dollarsIn(text) ? null : 'Give an amount above 0, such as 2.50.'
      }
    />
  );
}

export function dollarsIn(text: string): number | undefined {
  const amount = Number(text.replace('$', ''));
  return amount > 0 && Number.isFinite(amount) ? amount : undefined;
}

export function BudgetDialog({
  conversation,
  onClose,
}: {
  conversation: string;
  onClose: () => void;
}): ReactNode {
  const budget = useAnswer(useCallback(() => client.getBudget(conversation), [conversation]));
  return (
    <FormDialog
      title="Budget"
      submitLabel="Save"
      blocked={budget.value ? null : 'The budget has not loaded yet.'}
      onClose={onClose}
      submit={(field) => client.setBudget(conversation, dollarsIn(field('budget')) ?? null)}
    >
      <Loaded from={budget}>
        {(spent) => (
          <>
            <p>
              Spent so far: {spentInWords(spent, spent.limitUsd)}. That counts against the new budget too.
            </p>
            <DollarsField label="Budget" name="budget" value={spent.limitUsd} placeholder="No limit" />
          </>
        )}
      </Loaded>
    </FormDialog>
  );
}

/** Only an admin is told of the installation, and may change the caps. */
export function DailyCaps(): ReactNode {
  const { value: caps, reload } = useLive(
    useCallback(() => client.request('GET caps'), []),
    REFRESH_MS,
  );
  if (!caps) return null;
  const { installation, eachPerson, people } = caps;
  const rows = [...(installation ? [{ person: 'All together', ...installation }] : []), ...people];
  const save = async (field: (name: string) => string): Promise<void> => {
    const limitIn = (name: string): number | null => dollarsIn(field(name)) ?? null;
    const person = field('person').trim();
    if (!person && limitIn('own'))
      throw new DecklogError('invalid_input', 'Name the person whose cap that is.');
    const own = person ? [{ person, limitUsd: limitIn('own') }] : [];
    const body = { installation: limitIn('installation'), eachPerson: limitIn('eachPerson'), people: own };
    return client.request('PATCH caps', { body }).then(reload);
  };
  return (
    <section aria-label="Daily caps" className="daily-caps">
      <h2>Today, in UTC</h2>
      <Facts of={Object.fromEntries(rows.map((row) => [row.person, spentInWords(row, row.limitUsd)]))} />
      {installation && eachPerson !== null && (
        <p className="muted">Whoever has no cap of their own has {dollars(eachPerson)} a day.</p>
      )}
      {installation && (
        <Confirm
          button={{ children: 'Set daily caps', small: true }}
          isDrastic={false}
          title="Daily caps"
          submitLabel="Save"
          submit={save}
        >
          <DollarsField
            label="All together"
            name="installation"
            value={installation.limitUsd}
            placeholder="No cap"
          />
          <DollarsField label="Each person" name="eachPerson" value={eachPerson} placeholder="No cap" />
          <Field
            label="A person with a cap of their own"
            name="person"
            isCode
            placeholder="Leave empty to change nobody’s"
          />
          <DollarsField label="Their cap" name="own" placeholder="The same as each person’s" />
        </Confirm>
      )}
    </section>
  );
}
