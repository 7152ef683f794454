import { Download, Eraser, EyeOff, GitCommitHorizontal, ScrollText, ShieldCheck } from 'lucide-react';
import { use, useCallback, type ReactNode } from 'react';
import { useLocation } from 'wouter';
import { AUDIT_ACTIONS } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { useMe } from '../api/me.js';
import { useAnswer } from '../api/use-answer.js';
import { Conversations, latestFirst, titleOf } from '../conversation-list/conversations.js';
import { Screen } from '../screen/screen.js';
import { choose, useAddress } from '../ui/address.js';
import { Button } from '../ui/button.js';
import { Confirm } from '../ui/dialog.js';
import { Field, Select } from '../ui/fields.js';
import { PagedList } from '../ui/paged-list.js';
import { Empty } from '../ui/states.js';
import { EntryRow } from './entry-row.js';
import './audit.css';

export default function AuditScreen(): ReactNode {
  const [, navigate] = useLocation();
  const search = useAddress();
  const actors = useAnswer(client.listActors).value?.map(({ id }) => id) ?? [];
  const { isAdmin } = useMe();
  const workspaces =
    useAnswer(isAdmin ? client.listWorkspaces : recentWorkspaces).value?.map(({ id }) => id) ?? [];
  const conversations = latestFirst(use(Conversations).value?.items.values() ?? []);
  const titles = new Map(conversations.map((item) => [`conversation-${item.conversation}`, titleOf(item)]));
  const stream = search.get('stream') ?? '';
  // An admin can audit a conversation that is not shared with them, and only its entries then name it.
  const named = useAnswer(
    useCallback(
      async () => (stream ? (await client.audit.listEntries({ stream, limit: 1 })).items[0] : undefined),
      [stream],
    ),
  ).value;
  if (named?.title) titles.set(named.stream, named.title);
  const query = filterOf(search).toString();
  const load = useCallback(
    (cursor: string | undefined) =>
      client.audit.listEntries({
        ...Object.fromEntries(new URLSearchParams(query)),
        cursor,
      }),
    [query],
  );
  const choice = (label: string, name: string, options: readonly string[]): ReactNode => {
    const chosen = search.get(name) ?? '';
    return (
      <Select label={label} value={chosen} onChange={({ target }) => choose({ [name]: target.value })}>
        {[...new Set(['', ...options, chosen])].map((option) => (
          <option key={option} value={option}>
            {titles.get(option) ?? (option || 'Any')}
          </option>
        ))}
      </Select>
    );
  };
  // A date that is left half typed, or that no calendar has, would show although it does not apply.
  const day = (label: string, name: string): ReactNode => (
    <label className="field">
      <span>{label}</span>
      <input
        className="input"
        type="date"
        max="9999-12-31"
        value={search.get(name) ?? ''}
        onChange={({ target }) => choose({ [name]: target.value })}
        onBlur={({ target }) => target.validity.badInput && (target.value = '')}
      />
    </label>
  );
  const trace = async (field: (name: string) => string): Promise<void> =>
    navigate(`/audit/commits/${(await client.audit.proveCommit(field('commit').trim())).commit}`);
  const verify = async (): Promise<void> =>
    navigate(`/executions/${(await client.startExecution('audit.verify')).id}`);
  return (
    <Screen
      title="Audit"
      actions={
        <>
          <Confirm
            button={{ children: 'Trace a commit…', icon: GitCommitHorizontal, iconOnly: 'on-phone' }}
            isDrastic={false}
            title="Trace a commit"
            submitLabel="Trace"
            submit={trace}
          >
            <Field
              name="commit"
              label="Its id"
              hint="At least the first 7 characters."
              isCode
              isRequired
              autoFocus
            />
          </Confirm>
          {isAdmin && (
            <>
              <Button icon={EyeOff} iconOnly="on-phone" onPress={() => navigate('/audit/withheld')}>
                Withheld secrets
              </Button>
              <Button icon={Eraser} iconOnly="on-phone" onPress={() => navigate('/audit/erasures')}>
                Erasures
              </Button>
              <Button icon={ShieldCheck} iconOnly="on-phone" action={verify}>
                Verify the log
              </Button>
            </>
          )}
          <a className="button" download href={`/api/v1/audit/log.csv?${query}`}>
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
          {choice('Conversation', 'stream', [...titles.keys()])}
          {day('From', 'from')}
          {day('To', 'to')}
        </div>
        <PagedList load={load} empty={<Empty icon={ScrollText} title="Nothing matches" />}>
          {(entry) => <EntryRow key={`${entry.stream} ${entry.revision}`} entry={entry} />}
        </PagedList>
      </section>
    </Screen>
  );
}

/** An auditor may use no workspace, and so is offered those of the latest entries. */
async function recentWorkspaces(): Promise<{ id: string }[]> {
  const { items } = await client.audit.listEntries({ limit: 500 });
  return items.flatMap(({ workspace: id }) => (id === null ? [] : { id }));
}

/** The address names days, which begin and end where the reader is. */
function filterOf(search: URLSearchParams): URLSearchParams {
  const { from, to, actor, action, workspace, stream } = Object.fromEntries(search);
  // `toJSON` gives null for what is not a time.
  const since = from && new Date(`${from}T00:00`).toJSON();
  const until = to && new Date(`${to}T23:59:59.999`).toJSON();
  const given = Object.entries({ actor, action, workspace, stream, since, until });
  return new URLSearchParams(given.filter((entry): entry is [string, string] => Boolean(entry[1])));
}
