import { KeyRound, Link2, MonitorSmartphone } from 'lucide-react';
import { useCallback, useState, type ReactNode } from 'react';
import type { TokenInfo } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { useMe } from '../api/me.js';
import { useAnswer } from '../api/use-answer.js';
import { Screen } from '../shell/screen.js';
import { Button } from '../ui/button.js';
import { FormDialog } from '../ui/dialog.js';
import { Field } from '../ui/fields.js';
import { Empty, Loaded } from '../ui/states.js';
import { dateAndTime } from '../ui/time.js';
import { SecretDialog, type Secret } from './secret-dialog.js';

export default function PersonScreen({ id }: { id: string }): ReactNode {
  const me = useMe();
  const tokens = useAnswer(useCallback(() => client.listTokens(id), [id]));
  const [isIssuing, setIssuing] = useState(false);
  const [doomed, setDoomed] = useState<TokenInfo | null>(null);
  const [secret, setSecret] = useState<Secret | null>(null);

  const makeLink = async (): Promise<void> => {
    const { url } = await client.createSignInLink(id === me.id ? undefined : id);
    setSecret({ kind: 'link', actor: id, text: url });
  };
  const issue = async (label: string): Promise<void> => {
    const { token } = await client.createToken(id, { label });
    setSecret({ kind: 'token', actor: id, text: token });
    tokens.reload();
  };

  return (
    <Screen title={id} subtitle="Tokens and devices">
      <section>
        <p className="muted">
          A sign-in link lets a browser in, such as the one on a phone. A token is for a terminal or a
          program.
        </p>
        <div className="button-row">
          <Button icon={Link2} action={makeLink}>
            Sign-in link
          </Button>
          <Button icon={KeyRound} onPress={() => setIssuing(true)}>
            New token
          </Button>
        </div>
      </section>
      <Loaded from={tokens}>
        {(all) =>
          all.length === 0 ? (
            <Empty icon={KeyRound} title="No tokens or devices" />
          ) : (
            <ul className="card rows">
              {all.map((token) => (
                <li key={token.id} className="row">
                  {token.label.startsWith('Mozilla/') ? (
                    <MonitorSmartphone aria-hidden />
                  ) : (
                    <KeyRound aria-hidden />
                  )}
                  <span className="row-main">
                    <strong className="clipped" title={token.label}>
                      {nameOf(token)}
                    </strong>
                    <span className="muted">Since {dateAndTime(token.createdAt)}</span>
                  </span>
                  <Button small onPress={() => setDoomed(token)}>
                    Revoke
                  </Button>
                </li>
              ))}
            </ul>
          )
        }
      </Loaded>
      {isIssuing && (
        <FormDialog
          title="New token"
          submitLabel="Create"
          onClose={() => setIssuing(false)}
          submit={(field) => issue(field('label'))}
        >
          <Field label="What is it for?" name="label" maxLength={200} isRequired autoFocus />
        </FormDialog>
      )}
      {doomed && (
        <FormDialog
          title="Revoke this access?"
          submitLabel="Revoke"
          isDrastic
          onClose={() => setDoomed(null)}
          submit={() => client.revokeToken(id, doomed.id).then(tokens.reload)}
        >
          <p>“{nameOf(doomed)}” stops working at once, and whatever uses it is disconnected.</p>
        </FormDialog>
      )}
      {secret && !isIssuing && <SecretDialog {...secret} onClose={() => setSecret(null)} />}
    </Screen>
  );
}

/** A browser's session is labelled with its user agent, of which the platform is the telling part. */
function nameOf({ label }: TokenInfo): string {
  const platform = /^Mozilla\/\S+ \(([^)]+)\)/.exec(label)?.[1];
  return platform === undefined ? label || 'Unnamed token' : `Browser (${platform})`;
}
