import './home.css';
import { MessagesSquare, RefreshCw } from 'lucide-react';
import { use, type ReactNode } from 'react';
import { useLocation } from 'wouter';
import { isArchived } from '../../../libs/client/index.js';
import { loadInventory } from '../api/inventory.js';
import { useMe } from '../api/me.js';
import { useAnswer } from '../api/use-answer.js';
import { Conversations, latestFirst } from '../conversation-list/conversations.js';
import { ConversationLink } from '../conversation-list/conversation-list.js';
import { preferred, startConversation } from '../conversation-list/start-conversation.js';
import { Screen } from '../screen/screen.js';
import { Button } from '../ui/button.js';
import { Empty, Loaded } from '../ui/states.js';
import { SeatCard, WorkspaceList } from './offers.js';

const RECENT = 5;

export function Home(): ReactNode {
  const { isMember } = useMe();
  return (
    <Screen title="Start">
      <Loaded from={use(Conversations)}>
        {({ items }) => {
          const recent = latestFirst(items.values()).filter((item) => !isArchived(item));
          return (
            <>
              {recent.length > 0 ? (
                <section>
                  <h2>Pick up where you left off</h2>
                  <div className="card recent">
                    {recent.slice(0, RECENT).map((item) => (
                      <ConversationLink key={item.conversation} item={item} />
                    ))}
                  </div>
                </section>
              ) : isMember ? (
                <div className="welcome">
                  <h2>Welcome to Decklog</h2>
                  <p>
                    A seat is a coding agent with a model and an approval policy. Start one in a workspace,
                    and share the conversation with whoever should watch or take over.
                  </p>
                </div>
              ) : (
                <Empty icon={MessagesSquare} title="Nothing is shared with you yet">
                  <p>A conversation appears here as soon as someone shares it.</p>
                </Empty>
              )}
              {isMember && <Offers />}
            </>
          );
        }}
      </Loaded>
    </Screen>
  );
}

function Offers(): ReactNode {
  const inventory = useAnswer(loadInventory);
  const [, navigate] = useLocation();
  return (
    <Loaded from={inventory}>
      {({ seats, workspaces }) => {
        const workspace = preferred('workspace', workspaces);
        return (
          <>
            <section>
              <div className="section-head">
                <h2>Seats</h2>
                <Button tone="quiet" small icon={RefreshCw} onPress={inventory.reload}>
                  Check again
                </Button>
              </div>
              {seats.length === 0 && <p className="muted">No seat is open to you. Ask an admin for one.</p>}
              <div className="seats">
                {seats.map((seat) => (
                  <SeatCard key={seat.id} seat={seat}>
                    {seat.ready && workspace !== undefined && (
                      <Button
                        tone="primary"
                        action={async () => navigate(await startConversation({ seat: seat.id, workspace }))}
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
          </>
        );
      }}
    </Loaded>
  );
}
