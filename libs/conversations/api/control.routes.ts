import { Routes, type Caller, type Handlers } from '../../api/index.js';
import type { QueueItem } from '../../contracts/index.js';
import type { Decide } from '../../event-sourcing/index.js';
import { ConversationCommands } from '../conversation-commands.js';
import { requireController, requireRightToStop } from '../domain/access/control.js';
import { holdPrompt } from '../domain/prompts/queue.js';
import { whyNotSpend } from '../domain/runs/budget.js';
import { resetNativeSession } from '../domain/runs/runs.js';
import type { Conversation } from '../domain/state/conversation.js';
import type { ConversationEvent } from '../domain/state/events.js';
import { byId } from '../domain/state/queries.js';
import { attestStopped } from '../domain/stops/conclude-stop.js';
import { requestCompaction, requireCompacted, runningCompaction } from '../domain/turns/compaction.js';
import { answerQuestion, switchPlanning } from '../domain/turns/dialogs.js';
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
    'PUT conversations/:id/policy': async (call) =>
      policyOf(
        await this.asController(call, 'approve', (conversation, context) =>
          switchPolicy(conversation, call.caller.id, call.body.mode, context),
        ),
      ),
    'PUT conversations/:id/planning': async (call) =>
      policyOf(
        await this.asController(call, 'approve', (conversation, context) =>
          switchPlanning(conversation, call.caller.id, call.body.planning, context),
        ),
      ),
    'POST conversations/:id/questions/:question/answer': async (call) => {
      const { question, caller, body } = call;
      await this.asController(call, 'approve', (conversation) =>
        answerQuestion(conversation, { question, by: caller.id, answers: body.answers }),
      );
      return {};
    },
    'POST conversations/:id/compaction': async (call) => {
      const asked = await this.asController(call, 'send', (conversation, context) =>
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
    'POST conversations/:id/attestation': async (call) =>
      (
        await this.asController(call, 'force-stop', (conversation, context) =>
          attestStopped(conversation, call.body.statement, context),
        )
      ).binding,
    'POST conversations/:id/native-session-reset': async (call) =>
      (await this.asController(call, 'recover', resetNativeSession)).binding,
  };

  private async setHeld(
    call: { caller: Caller; id: string; item: string },
    isHeld: boolean,
  ): Promise<QueueItem> {
    const { queue } = await this.asController(call, 'send', (conversation) =>
      holdPrompt(conversation, call.item, isHeld),
    );
    return byId(queue, call.item);
  }

  private async asController(
    { caller, id }: { caller: Caller; id: string },
    capability: Parameters<typeof requireController>[2],
    decide: Decide<Conversation, ConversationEvent>,
  ): Promise<Conversation> {
    const { state } = await this.commands.execute(id, caller.metadata, (conversation, context) =>
      decide(requireController(conversation, caller.id, capability, context.at), context),
    );
    return state;
  }
}
