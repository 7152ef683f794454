import { Building2, KeyRound, Link2, MonitorSmartphone, QrCode } from 'lucide-react';
import { useCallback, useState, type ReactNode } from 'react';
import { isPerson, type TokenInfo } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { useMe } from '../api/me.js';
import { useLive } from '../api/use-answer.js';
import { Screen } from '../screen/screen.js';
import { SingleSignOn } from '../sign-in/single-sign-on.js';
import { Badge } from '../ui/badge.js';
import { Button } from '../ui/button.js';
import { Callout } from '../ui/callout.js';
import { Confirm, FormDialog } from '../ui/dialog.js';
import { Field, Select } from '../ui/fields.js';
import { Empty, Rows } from '../ui/states.js';
import { Ago, dateAndTime } from '../ui/time.js';
import { ManagePerson, Removed } from './manage-person.js';
import { EditProfile } from './profile.js';
import { SecretDialog, type Secret } from './secret-dialog.js';

const DAY_MS = 24 * 60 * 60 * 1000;
const ICONS: Record<TokenInfo['type'], ReactNode> = {
  token: <KeyRound aria-hidden />,
  browser: <MonitorSmartphone aria-hidden />,
  invitation: <Link2 aria-hidden />,
  'single-sign-on': <Building2 aria-hidden />,
};

export default function PersonScreen({ id }: { id: string }): ReactNode {
  const tokens = useLive(useCallback(() => client.listTokens(id), [id]));
  const me = useMe();
  const { value: person, reload } = useLive(
    useCallback(
      async () =>
        id === me.id ? client.me() : ((await client.listActors()).find((one) => one.id === id) ?? null),
      [id, me.id],
    ),
  );
  const [isIssuing, setIssuing] = useState(false);
  const [secret, setSecret] = useState<Secret | null>(null);

  const addDevice = async (): Promise<void> => {
    setSecret(await client.inviteDevice(id));
    tokens.reload();
  };
  const issue = async (field: (name: string) => string): Promise<void> => {
    const days = Number(field('days'));
    const { token } = await client.createToken(id, {
      label: field('label'),
      scope: (field('scope') || undefined) as TokenInfo['scope'],
      expiresAt: days ? new Date(Date.now() + days * DAY_MS).toISOString() : undefined,
    });
    setSecret({ owner: id, token });
    tokens.reload();
  };
  const closeSecret = (): void => {
    setSecret(null);
    tokens.reload();
  };

  if (person === null)
    return (
      <Screen title={id}>
        <Removed id={id} />
      </Screen>
    );
  return (
    <Screen title={id} subtitle={[person?.name, person?.email, person?.role].filter(Boolean).join(' · ')}>
      <section>
        <p className="muted">
          Add a phone by scanning a QR code, or any browser by a one-time link. A token is for a terminal or a
          program.
        </p>
        <div className="button-row">
          <Button icon={QrCode} action={addDevice}>
            Add a device
          </Button>
          <Button icon={KeyRound} onPress={() => setIssuing(true)}>
            New token
          </Button>
          {person && !me.isAuditor && <EditProfile person={person} onSaved={reload} />}
          {id === me.id && id !== 'admin' && tokens.value?.every(({ type }) => type !== 'single-sign-on') && (
            <SingleSignOn connect />
          )}
          {me.isAdmin && person && isPerson(person) && id !== 'admin' && (
            <ManagePerson person={person} onChanged={reload} />
          )}
          {id === 'admin' && (
            <Confirm
              button={{ children: 'Replace the admin token' }}
              title="Replace the admin token?"
              submitLabel="Replace"
              submit={async () => setSecret({ owner: id, ...(await client.replaceAdminToken()) })}
            >
              <p>
                The old one ends at once. Tokens and browsers that it made go on. Where{' '}
                <code>DECKLOG_ADMIN_TOKEN</code> is set, put the new one there.
              </p>
            </Confirm>
          )}
        </div>
      </section>
      <Rows from={tokens} empty={<Empty icon={KeyRound} title="No tokens or devices" />}>
        {(token, _index, all) => (
          <li key={token.id} className="row">
            {ICONS[token.type]}
            <span className="row-main">
              <strong className="clipped" title={token.label}>
                {nameOf(token)}
              </strong>
              <span className="muted">
                {lifeOf(token)} · made by {token.madeBy}
                {token.lastUsedAt && (
                  <>
                    {' '}
                    · last used <Ago at={token.lastUsedAt} />
                  </>
                )}
              </span>
              <span className="button-row">
                {token.scope && <Badge tone="neutral" label={token.scope} />}
                {token.current && <Badge tone="good" label="This device" />}
              </span>
            </span>
            <Confirm
              button={{ children: 'Revoke', small: true }}
              title={token.current ? 'Sign this browser out?' : 'Revoke this access?'}
              submitLabel="Revoke"
              submit={() => client.revokeToken(id, token.id).then(tokens.reload)}
            >
              <p>
                “{nameOf(token)}” stops working at once, and whatever uses it is disconnected. Unused links
                that were made with it end too.
              </p>
              {token.type === 'browser' && all.filter(({ type }) => type === 'browser').length === 1 && (
                <Callout tone="warning" title={`This is ${token.current ? 'your' : `${id}’s`} only browser`}>
                  Getting back in takes a new link, from an admin or from <code>decklog login --browser</code>
                  .
                </Callout>
              )}
            </Confirm>
          </li>
        )}
      </Rows>
      {isIssuing && (
        <FormDialog
          title="New token"
          submitLabel="Create"
          keepAs={`new-token/${id}`}
          onClose={() => setIssuing(false)}
          submit={issue}
        >
          <Field label="What is it for?" name="label" maxLength={200} isRequired autoFocus />
          <Select label="It can" name="scope">
            <option value="">Do all that {id} can</option>
            <option value="no-approve">Run agents, but never approve</option>
            <option value="tasks">Only submit and read tasks</option>
          </Select>
          <Select label="It lasts" name="days">
            <option value="">Until revoked (tasks: 90 days)</option>
            {[7, 30, 90, 365].map((days) => (
              <option key={days} value={days}>
                {days} days
              </option>
            ))}
          </Select>
        </FormDialog>
      )}
      {secret && !isIssuing && <SecretDialog secret={secret} onClose={closeSecret} />}
    </Screen>
  );
}

function nameOf({ label }: TokenInfo): string {
  return label || 'Unnamed token';
}

function lifeOf({ type, createdAt, expiresAt }: TokenInfo): string {
  return type === 'invitation' && expiresAt !== null
    ? `Not used yet. It works until ${dateAndTime(expiresAt)}`
    : `Since ${dateAndTime(createdAt)}${expiresAt ? `, until ${dateAndTime(expiresAt)}` : ''}`;
}
