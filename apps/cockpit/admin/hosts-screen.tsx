import type { ReactNode } from 'react';
import { client } from '../api/client.js';
import { useAnswer } from '../api/use-answer.js';
import { SeatCard, WorkspaceList } from '../home/offers.js';
import { Screen } from '../shell/screen.js';
import { Badge } from '../ui/badge.js';
import { Loaded } from '../ui/states.js';

const loadHosts = client.listHosts.bind(client);

export default function HostsScreen(): ReactNode {
  return (
    <Screen title="Hosts" subtitle={<span className="clipped">Each is set up in its own decklog.yaml</span>}>
      <Loaded from={useAnswer(loadHosts)}>
        {(hosts) =>
          hosts.map(({ id, connected, seats, workspaces }) => (
            <section key={id}>
              <div className="section-head">
                <h2 className="clipped">
                  Host <code className="muted">{id}</code>
                </h2>
                {connected ? (
                  <Badge tone="good" label="Connected" />
                ) : (
                  <Badge tone="bad" label="Not connected" />
                )}
              </div>
              <div className="seats">
                {seats.map((seat) => (
                  <SeatCard key={seat.id} seat={seat} />
                ))}
              </div>
              <WorkspaceList workspaces={workspaces} />
            </section>
          ))
        }
      </Loaded>
    </Screen>
  );
}
