import './audit.css';
import { Download, EyeOff, ScrollText, ShieldCheck } from 'lucide-react';
import { useCallback, type ReactNode } from 'react';
import { useLocation, useSearchParams } from 'wouter';
import { AUDIT_ACTIONS, type AuditFilter } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { useAnswer } from '../api/use-answer.js';
import { Screen } from '../screen/screen.js';
import { Button } from '../ui/button.js';
import { Field, Select } from '../ui/fields.js';
import { PagedList } from '../ui/paged-list.js';
import { Empty } from '../ui/states.js';
import { EntryRow } from './entry-row.js';

const loadActors = client.listActors.bind(client);
const loadWorkspaces = client.listWorkspaces.bind(client);

export default function AuditScreen(): ReactNode {
  const [, navigate] = useLocation();
  const [search, setSearch] = useSearchParams();
  const actors = useAnswer(loadActors).value?.map(({ id }) => id) ?? [];
  const workspaces = useAnswer(loadWorkspaces).value?.map(({ id }) => id) ?? [];
  const query = search.toString();
  const load = useCallback(
    (cursor: string | undefined) => client.audit.listEntries({ ...filterOf(query), cursor }),
    [query],
  );
  const choose = (name: string, value: string): void => {
    const next = new URLSearchParams(query);
    if (value === '') next.delete(name);
    else next.set(name, value);
    setSearch(next, { replace: true });
  };
  const choice = (label: string, name: string, options: readonly string[]): ReactNode => {
    const chosen = search.get(name) ?? '';
    return (
      <Select label={label} value={chosen} onChange={({ target }) => choose(name, target.value)}>
        {[...new Set(['', ...options, chosen])].map((option) => (
          <option key={option} value={option}>
            {option || 'Any'}
          </option>
        ))}
      </Select>
    );
  };
  const day = (label: string, name: string): ReactNode => (
    <Field
      label={label}
      type="date"
      defaultValue={search.get(name) ?? ''}
      onChange={(text) => choose(name, text)}
    />
  );
  const verify = async (): Promise<void> =>
    navigate(`/executions/${(await client.startExecution('audit.verify')).id}`);
  return (
    <Screen
      title="Audit"
      actions={
        <>
          <Button icon={EyeOff} iconOnly="on-phone" onPress={() => navigate('/audit/withheld')}>
            Withheld secrets
          </Button>
          <Button icon={ShieldCheck} iconOnly="on-phone" action={verify}>
            Verify the log
          </Button>
          <a
            className="button"
            download
            href={`/api/v1/audit/log.csv?${new URLSearchParams({ ...filterOf(query) })}`}
          >
            <Download aria-hidden /> CSV
          </a>
        </>
      }
    >
      <section aria-label="Entries">
        <div className="audit-filters" role="search">
          {choice('Actor', 'actor', [...actors, 'decklog:policy'])}
          {choice('Action', 'action', AUDIT_ACTIONS)}
          {choice('Workspace', 'workspace', workspaces)}
          {day('From', 'from')}
          {day('To', 'to')}
        </div>
        <PagedList key={query} load={load} empty={<Empty icon={ScrollText} title="Nothing matches" />}>
          {(entry) => <EntryRow key={`${entry.stream} ${entry.revision}`} entry={entry} />}
        </PagedList>
      </section>
    </Screen>
  );
}

/** The address names days, which begin and end where the reader is. */
function filterOf(query: string): AuditFilter {
  const { from, to, actor, action, workspace } = Object.fromEntries(new URLSearchParams(query));
  // `toJSON` gives null for what is not a time.
  const since = from && new Date(`${from}T00:00`).toJSON();
  const until = to && new Date(`${to}T23:59:59.999`).toJSON();
  return Object.fromEntries(
    Object.entries({ actor, action, workspace, since, until }).filter(([, value]) => value),
  );
}
