import { MessagesSquare } from 'lucide-react';
import { use, type ReactNode } from 'react';
import { useLocation } from 'wouter';
import { useInventory } from '../api/inventory.js';
import { useMe } from '../api/me.js';
import { Conversations } from '../conversation-list/conversations.js';
import {
  bestIsolation,
  ISOLATION_MEANINGS,
  preferred,
  startConversation,
} from '../conversation-list/start-conversation.js';
import { Screen } from '../screen/screen.js';
import { Button } from '../ui/button.js';
import { Copyable } from '../ui/copy-button.js';
import { Empty, Loaded } from '../ui/states.js';
import { SeatCard, WorkspaceList } from './offers.js';
import { Overview } from './overview.js';
import './home.css';

export function Home(): ReactNode {
  const { isMember } = useMe();
  const empty = isMember ? (
    <div className="welcome">
      <h2>Welcome to Decklog</h2>
      <p>
        A seat is a coding agent with a model and an approval policy. Start one in a workspace, and share the
        conversation with whoever should watch or take over.
      </p>
    </div>
  ) : (
    <Empty icon={MessagesSquare} title="Nothing is shared with you yet">
      <p>A conversation appears here as soon as someone shares it.</p>
    </Empty>
  );
  return (
    <Screen title="Home">
      <Loaded from={use(Conversations)}>
        {({ items }) => (
          <Overview conversations={[...items.values()]} empty={empty}>
            {isMember && <Offers />}
          </Overview>
        )}
      </Loaded>
    </Screen>
  );
}

function Offers(): ReactNode {
  const inventory = useInventory();
  const [, navigate] = useLocation();
  return (
    <Loaded from={inventory}>
      {({ seats, workspaces }) => {
        const workspace = preferred('workspace', workspaces);
        const isolation = bestIsolation(workspaces, workspace);
        return (
          <>
            <section>
              <h2>Start a conversation</h2>
              {workspace !== undefined && <p className="muted">{ISOLATION_MEANINGS[isolation]}</p>}
              {seats.length === 0 && <p className="muted">No seat is open to you. Ask an admin for one.</p>}
              <div className="seats">
                {seats.map((seat) => (
                  <SeatCard key={seat.id} seat={seat}>
                    {seat.ready && workspace !== undefined && (
                      <Button
                        tone="primary"
                        action={async () =>
                          navigate(await startConversation({ seat: seat.id, workspace, isolation }))
                        }
                      >
                        {`Start ${seat.id} in ${workspace}`}
                      </Button>
                    )}
                  </SeatCard>
                ))}
              </div>
            </section>
            <section>
              <h2>Workspaces</h2>
              <WorkspaceList workspaces={workspaces} />
            </section>
            <section>
              <h2>Import your earlier sessions</h2>
              <p className="muted">
                Run this where you have used pi or Claude Code. Their sessions can then be read, searched and
                continued here.
              </p>
              <Copyable text="decklog import" label="Copy command" />
            </section>
          </>
        );
      }}
    </Loaded>
  );
}
