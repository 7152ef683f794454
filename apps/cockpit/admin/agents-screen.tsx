import { Bot } from 'lucide-react';
import { use, type ReactNode } from 'react';
import { Link } from 'wouter';
import type { RunningAgent } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { useLive } from '../api/use-answer.js';
import { Conversations } from '../conversation-list/conversations.js';
import { Screen } from '../screen/screen.js';
import { GetAccess } from '../sharing/get-access.js';
import { Confirm } from '../ui/dialog.js';
import { Empty, Rows } from '../ui/states.js';
import { Ago } from '../ui/time.js';
import { notify } from '../ui/toasts.js';

export default function AgentsScreen(): ReactNode {
  const agents = useLive(client.listAgents);
  return (
    <Screen title="Everyone’s agents" subtitle={<Link href="/people">People</Link>}>
      <Rows from={agents} empty={<Empty icon={Bot} title="No agent is running" />}>
        {(agent) => <AgentRow key={agent.conversation} agent={agent} onStopped={agents.reload} />}
      </Rows>
    </Screen>
  );
}

function AgentRow({ agent, onStopped }: { agent: RunningAgent; onStopped: () => void }): ReactNode {
  const { conversation, title, creator, seat, workspace, state, lastActivityAt } = agent;
  const canOpen = use(Conversations).value?.items.has(conversation);
  const stop = async (): Promise<void> => {
    const isProved = (await client.stopAgent(conversation)).state === 'stopped';
    notify(isProved ? 'Stopped, with proof.' : 'The stop is ordered, but not proved. Get access to see why.');
    onStopped();
  };
  return (
    <li className="row">
      <div className="row-main">
        <strong className="clipped">
          {canOpen ? <Link href={`/conversations/${conversation}`}>{title}</Link> : title}
        </strong>
        <span className="muted">
          {creator} · {seat} in {workspace} · {state}, <Ago at={lastActivityAt} />
        </span>
      </div>
      {!canOpen && <GetAccess conversation={conversation} />}
      <Confirm
        button={{ children: 'Stop…', small: true }}
        title={`Force-stop ${creator}’s agent?`}
        submitLabel="Force-stop"
        submit={stop}
      >
        <p>It ends with every process that it started, even in mid-step. Its conversation can be resumed.</p>
      </Confirm>
    </li>
  );
}
