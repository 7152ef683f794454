import { Plus, RefreshCw, Server } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { reloadInWords, type HostInfo, type ReloadOutcome } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { useInventory } from '../api/inventory.js';
import { SeatCard, WorkspaceList } from '../home/offers.js';
import { Screen } from '../screen/screen.js';
import { Badge } from '../ui/badge.js';
import { Button } from '../ui/button.js';
import { Callout } from '../ui/callout.js';
import { Confirm } from '../ui/dialog.js';
import { count } from '../ui/quantities.js';
import { Empty, Loaded } from '../ui/states.js';
import { dateAndTime } from '../ui/time.js';
import { AddHost } from './add-host.js';

export default function HostsScreen(): ReactNode {
  const answer = useInventory();
  const [isAdding, setAdding] = useState(false);
  const [outcomes, setOutcomes] = useState<ReloadOutcome[]>([]);
  const actions = (
    <>
      <Button icon={RefreshCw} iconOnly="on-phone" action={async () => setOutcomes(await client.reload())}>
        Reload
      </Button>
      <Button tone="primary" icon={Plus} iconOnly="on-phone" onPress={() => setAdding(true)}>
        Add a host
      </Button>
    </>
  );
  return (
    <Screen
      title="Hosts"
      subtitle={<span className="clipped">Each is set up in its own decklog.yaml</span>}
      actions={actions}
    >
      {isAdding && <AddHost onClose={() => setAdding(false)} />}
      {outcomes.map((outcome, index) => (
        <Callout
          key={index}
          role="status"
          tone={outcome.problem ? 'bad' : outcome.awaitingRestart.length > 0 ? 'warning' : 'good'}
          title={outcome.name}
          onDismiss={() => setOutcomes(outcomes.filter((other) => other !== outcome))}
        >
          <p>{reloadInWords(outcome)}</p>
        </Callout>
      ))}
      <Loaded from={answer}>
        {({ hosts }) =>
          hosts.length === 0 ? (
            <Empty icon={Server} title="No host has joined">
              <p>Add one, and run the command that you are given on its machine.</p>
            </Empty>
          ) : (
            hosts.map((host) => <HostSection key={host.id} host={host} />)
          )
        }
      </Loaded>
    </Screen>
  );
}

function HostSection({ host }: { host: HostInfo }): ReactNode {
  const { id, name, actor, connected, draining, since, agents, seats, workspaces } = host;
  return (
    <section>
      <div className="section-head">
        <h2 className="clipped row-main">{name}</h2>
        {connected ? <Badge tone="good" label="Connected" /> : <Badge tone="bad" label="Not connected" />}
        {draining && <Badge tone="warning" label="Draining" />}
        {!connected && (
          <Confirm
            button={{ children: 'Forget…', small: true }}
            title={`Forget ${name}?`}
            submitLabel="Forget"
            submit={() => client.forgetHost(id)}
          >
            <p>
              It leaves this list, with its seats and workspaces, until it joins again. Its token stays valid.
            </p>
          </Confirm>
        )}
      </div>
      <p className="muted">
        {actor === null ? 'Built into a server' : `Signed in as ${actor}`} ·{' '}
        {count(agents, 'agent', 'agents')} · {connected ? 'joined' : 'away since'} {dateAndTime(since)} ·{' '}
        <code>{id}</code>
      </p>
      <div className="seats">
        {seats.map((seat) => (
          <SeatCard key={seat.id} seat={seat} />
        ))}
      </div>
      <WorkspaceList workspaces={workspaces} />
    </section>
  );
}
