import { Server } from 'lucide-react';
import type { ReactNode } from 'react';
import type { HostInfo } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { useInventory } from '../api/inventory.js';
import { SeatCard, WorkspaceList } from '../home/offers.js';
import { Screen } from '../screen/screen.js';
import { Badge } from '../ui/badge.js';
import { Confirm } from '../ui/dialog.js';
import { count } from '../ui/quantities.js';
import { Empty, Loaded } from '../ui/states.js';
import { dateAndTime } from '../ui/time.js';

export default function HostsScreen(): ReactNode {
  const answer = useInventory();
  return (
    <Screen title="Hosts" subtitle={<span className="clipped">Each is set up in its own decklog.yaml</span>}>
      <Loaded from={answer}>
        {({ hosts }) =>
          hosts.length === 0 ? (
            <Empty icon={Server} title="No host has joined">
              <p>
                Make a token with <code>decklog hosts add NAME</code>, and run <code>decklog host</code> with
                it.
              </p>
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
