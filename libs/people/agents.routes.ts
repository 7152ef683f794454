import { Routes, type Handlers } from '../api/index.js';
import type { RunningAgent } from '../contracts/index.js';
import {
  controllerOf,
  Conversations,
  Dispatcher,
  runningPrompt,
  type Conversation,
} from '../conversations/index.js';

/** What an admin can do about anyone's agent, with no grant and so without seeing what it says. */
@Routes()
export class AgentRoutes {
  constructor(
    private readonly conversations: Conversations,
    private readonly dispatcher: Dispatcher,
  ) {}

  readonly handlers: Handlers = {
    'GET agents': () => ({ items: this.conversations.running().map(agentOf).reverse() }),
    'POST agents/:id/stop': async ({ caller, id }) => {
      const conversation = this.conversations.require(id);
      if (!(await this.dispatcher.stopInEmergency(conversation, caller.metadata)))
        return { ...agentOf(conversation), state: 'uncertain' };
      return agentOf(await this.conversations.until(id, ({ binding }) => binding.state !== 'stopping'));
    },
  };
}

function agentOf(conversation: Conversation): RunningAgent {
  const { id, title, creator, lastActivityAt, binding } = conversation;
  const { state, scope } = binding;
  const activity = runningPrompt(conversation) ? 'working' : 'idle';
  return {
    ...{ conversation: id, title, creator, lastActivityAt },
    controller: controllerOf(conversation)?.actor ?? null,
    seat: scope.seat,
    workspace: scope.workspace,
    state: state === 'reserved' ? 'starting' : state === 'active' ? activity : state,
  };
}
