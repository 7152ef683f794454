import { ShieldCheck } from 'lucide-react';
import { useCallback, type ReactNode } from 'react';
import { Link } from 'wouter';
import { client } from '../api/client.js';
import { useLive } from '../api/use-answer.js';
import { Screen } from '../screen/screen.js';
import { Button } from '../ui/button.js';
import { Revealed } from '../ui/revealed.js';
import { Empty, Rows } from '../ui/states.js';
import { Moment } from '../ui/time.js';

/** The rules of one conversation and its workspace, or all that this person may see. */
export default function AllowedScreen({ conversation }: { conversation?: string }): ReactNode {
  const rules = useLive(useCallback(() => client.listAllowRules({ conversation }), [conversation]));
  return (
    <Screen
      title="Always allowed"
      subtitle={conversation && <Link href={`/conversations/${conversation}`}>Back to the conversation</Link>}
    >
      <Rows
        from={rules}
        empty={
          <Empty icon={ShieldCheck} title="Nothing is always allowed">
            <p>When an agent asks to run a command or to reach a host, “Always allow” adds it here.</p>
          </Empty>
        }
      >
        {(rule) => (
          <li key={rule.id} className="row">
            <div className="row-main">
              <pre className="allowed exact">
                <Revealed text={rule.text} />
              </pre>
              <span className="muted">
                {rule.covers === 'host' ? 'A host' : 'A command'}, in{' '}
                {rule.conversation === null ? (
                  `the whole workspace ${rule.workspace}`
                ) : (
                  <Link href={`/conversations/${rule.conversation}`}>one conversation</Link>
                )}
                . By {rule.by}, <Moment at={rule.at} />
              </span>
            </div>
            <Button small action={() => client.revokeAllowRule(rule.id).then(rules.reload)}>
              Revoke
            </Button>
          </li>
        )}
      </Rows>
    </Screen>
  );
}
