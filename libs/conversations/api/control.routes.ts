import { Routes, type Caller, type Handlers } from '../../api/index.js';
import type { QueueItem } from '../../contracts/index.js';
import { ConversationCommands } from '../conversation-commands.js';
import { requireRightToStop } from '../domain/access/control.js';
import { holdPrompt } from '../domain/prompts/queue.js';
import { whyNotSpend } from '../domain/runs/budget.js';
import { resetNativeSession } from '../domain/runs/runs.js';
import { byId } from '../domain/state/queries.js';
import { attestStopped } from '../domain/stops/conclude-stop.js';
import { requestCompaction, requireCompacted, runningCompaction } from '../domain/turns/compaction.js';
import { switchPlanning } from '../domain/turns/dialogs.js';
import { policyOf, switchPolicy } from '../domain/turns/policy.js';
import { Dispatcher } from '../processes/dispatcher.js';
import { Conversations } from '../projections/conversations.js';
import { CapWatch } from '../projections/spending.js';

/** What whoever has control does over HTTP. Prompts, approvals and ordinary stops come over the socket. */
@Routes()
export class ControlRoutes {
  constructor(
    private readonly commands: ConversationCommands,
    private readonly conversations: Conversations,
    private readonly dispatcher: Dispatcher,
    private readonly caps: CapWatch,
  ) {}

  readonly handlers: Handlers = {
    'GET conversations/:id/policy': ({ caller, id }) => policyOf(this.conversations.observedBy(caller, id)),
    'PUT conversations/:id/policy': async (call) => {
      const { state } = await this.commands.asController(call, 'approve', (conversation, context) =>
        switchPolicy(conversation, call.caller.id, call.body.mode, context),
      );
      return policyOf(state);
    },

    'PUT conversations/:id/planning': async (call) => {
      const { state } = await this.commands.asController(call, 'approve', (conversation, context) =>
        switchPlanning(conversation, call.caller.id, call.body.planning, context),
      );
      return policyOf(state);
    },

    'POST conversations/:id/compaction': async (call) => {
      const { state: asked } = await this.commands.asController(call, 'send', (conversation, context) =>
        requestCompaction(
          conversation,
          call.caller.id,
          whyNotSpend(conversation, conversation.payer, this.caps.reached),
          context,
        ),
      );
      const after = await this.conversations.until(
        call.id,
        (conversation) => runningCompaction(conversation) !== runningCompaction(asked),
      );
      requireCompacted(after);
      return after.binding;
    },
    'PUT conversations/:id/queue/:item/hold': (call) => this.setHeld(call, true),
    'DELETE conversations/:id/queue/:item/hold': (call) => this.setHeld(call, false),

    'POST conversations/:id/emergency-stop': async ({ caller, id, body: { takeOver = false } }) => {
      const conversation = requireRightToStop(
        this.conversations.find(id) ?? null,
        caller.id,
        takeOver,
        new Date().toISOString(),
      );
      return { isLogged: await this.dispatcher.stopInEmergency(conversation, caller.metadata) };
    },
    'POST conversations/:id/attestation': async (call) => {
      const { state } = await this.commands.asController(call, 'force-stop', (conversation, context) =>
        attestStopped(conversation, call.body.statement, context),
      );
      return state.binding;
    },

    'POST conversations/:id/native-session-reset': async (call) =>
      (await this.commands.asController(call, 'recover', resetNativeSession)).state.binding,
  };

  private async setHeld(
    call: { caller: Caller; id: string; item: string },
    isHeld: boolean,
  ): Promise<QueueItem> {
    const { state } = await this.commands.asController(call, 'send', (conversation) =>
      holdPrompt(conversation, call.item, isHeld),
    );
    return byId(state.queue, call.item);
  }
}
