import { Bell, BellOff, CheckCheck, Inbox as InboxIcon, X } from 'lucide-react';
import { use, type ReactNode } from 'react';
import type { AttentionItem } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { useMe } from '../api/me.js';
import { useLive } from '../api/use-answer.js';
import { useCurrent } from '../api/use-current.js';
import { Inbox, isOutcome, workOfItem } from '../inbox/inbox.js';
import { notifications$, switchNotifications } from '../inbox/notifications.js';
import { Screen } from '../screen/screen.js';
import { Button } from '../ui/button.js';
import { Callout } from '../ui/callout.js';
import { count } from '../ui/quantities.js';
import { Empty, Loaded } from '../ui/states.js';
import { WorkLink } from '../ui/status.js';

const MAX_ROWS = 200;
const WHY_NO_NOTIFICATIONS = {
  on: null,
  off: null,
  denied: "Notifications are blocked. Allow them in your browser's settings for this site.",
  unsupported: 'Notifications need a desktop browser, and HTTPS or localhost.',
};

export default function InboxScreen(): ReactNode {
  const inbox = use(Inbox);
  const { isAdmin } = useMe();
  const notifications = useCurrent(notifications$);
  const isOn = notifications === 'on';
  const outcomes = inbox.value?.filter(isOutcome) ?? [];
  const markAllSeen = async (): Promise<void> => {
    for (const item of outcomes) await client.markAttentionSeen(item);
  };
  return (
    <Screen
      title="Inbox"
      actions={
        <>
          <Button
            icon={isOn ? BellOff : Bell}
            iconOnly="on-phone"
            blocked={WHY_NO_NOTIFICATIONS[notifications]}
            action={() => switchNotifications(!isOn)}
          >
            {isOn ? 'Stop notifying' : 'Notify me'}
          </Button>
          <Button
            icon={CheckCheck}
            iconOnly="on-phone"
            blocked={outcomes.length > 0 ? null : 'Nothing has finished or failed.'}
            action={markAllSeen}
          >
            Mark all seen
          </Button>
        </>
      }
    >
      {isAdmin && <FailingWebhooks />}
      <Loaded from={inbox}>
        {(items) =>
          items.length === 0 ? (
            <Empty icon={InboxIcon} title="Nothing waits for you">
              <p>Approvals show here, and so does work of yours that has finished, failed or is uncertain.</p>
            </Empty>
          ) : (
            <section>
              <ul className="card rows">
                {items.slice(0, MAX_ROWS).map((item) => (
                  <Row key={item.id} item={item} />
                ))}
              </ul>
              {items.length > MAX_ROWS && <p className="muted">And {items.length - MAX_ROWS} older.</p>}
            </section>
          )
        }
      </Loaded>
    </Screen>
  );
}

function Row({ item }: { item: AttentionItem }): ReactNode {
  return (
    <li className="inbox-item">
      <WorkLink {...workOfItem(item)} />
      <Button tone="quiet" icon={X} iconOnly="always" action={() => client.dismissAttention(item)}>
        Dismiss
      </Button>
    </li>
  );
}

function FailingWebhooks(): ReactNode {
  const failing = useLive(client.listWebhooks).value?.filter(({ problem }) => problem !== null);
  return failing?.map(({ id, problem, waiting, retryAt, givenUp }) => (
    <Callout key={id} tone="warning" title={`The webhook ${id} is failing`}>
      <p>
        {problem}
        {retryAt !== null && ` Decklog holds ${count(waiting, 'message')} for it, and keeps trying.`}
        {givenUp && ` Decklog has given up ${count(givenUp.messages, 'message')}.`}
      </p>
    </Callout>
  ));
}
