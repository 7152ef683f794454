import { randomUUID } from 'node:crypto';
import { hangUpOf, idempotencyKeyOf, Routes, type Call, type Handlers } from '../../../api/index.js';
import { digestOf } from '../../../contracts/digest.js';
import { DecklogError, REASONS, TurnResult } from '../../../contracts/index.js';
import { ConversationCommands } from '../../conversation-commands.js';
import type { Conversation } from '../../domain/state/conversation.js';
import type { ConversationEvent } from '../../domain/state/events.js';
import { hasBackgroundWork, isWorking, runningPrompt } from '../../domain/state/queries.js';
import { approvalId } from '../../domain/turns/approvals.js';
import { answerQuestion } from '../../domain/turns/dialogs.js';
import { ChatFeed } from '../../projections/chat-feed.js';
import { Conversations } from '../../projections/conversations.js';
import { BriefControl, confirmed } from './brief-control.js';
import { TurnResults } from './turn-results.js';

type PromptCall = Call<'POST conversations/:id/prompts'>;

/** A conversation over plain HTTP. */
@Routes()
export class TurnRoutes {
  constructor(
    private readonly commands: ConversationCommands,
    private readonly conversations: Conversations,
    private readonly feed: ChatFeed,
    private readonly control: BriefControl,
    private readonly results: TurnResults,
  ) {}

  readonly handlers: Handlers = {
    'POST conversations/:id/prompts': async (call) => this.result(call, await this.prompt(call)),
    'GET conversations/:id/turn': (call) => this.result(call, call.query.request),
    'GET conversations/:id/approvals': async ({ caller, id }) => ({
      items: await this.results.approvals(this.conversations.observedBy(caller, id)),
    }),
    'POST conversations/:id/approvals/:approval': async (call) => this.result(call, await this.answer(call)),
    'POST conversations/:id/questions/:question/answer': async (call) => {
      const { caller, id, question, body } = call;
      const answer = (conversation: Conversation): ConversationEvent[] =>
        answerQuestion(conversation, { question, by: caller.id, answers: body.answers });
      // Control is taken from nobody for an answer that would be refused.
      answer(this.conversations.observedBy(caller, id, 'approve'));
      await this.control.use({ caller, id, takeOver: body.takeOver, operation: 'answer' }, () =>
        this.commands.asController(call, 'approve', answer),
      );
      return {};
    },

    'POST conversations/:id/interrupt': async ({ caller, id, body }) => {
      const conversation = this.conversations.observedBy(caller, id, 'interrupt');
      if (!isWorking(conversation) && !hasBackgroundWork(conversation)) return this.results.ofStop(id, null);
      const operation = 'interrupt';
      const reply = await this.control.use({ caller, id, operation, ...body }, (perform) =>
        perform({ operation }),
      );
      return this.results.ofStop(id, `${reply.receipt.request}.stop`);
    },
    'POST conversations/:id/stop': async ({ caller, id, body }) => {
      const { binding } = this.conversations.observedBy(caller, id, 'force-stop');
      if (binding.state === 'stopped' || binding.state === 'stopping')
        return this.results.ofStop(id, binding.stop);
      const operation = 'force-stop';
      const reply = await this.control.use({ caller, id, operation, ...body }, async (perform) =>
        perform({ operation, confirmation: await confirmed(perform, operation) }),
      );
      return this.results.ofStop(id, `${reply.receipt.request}.stop`);
    },
  };

  private result(
    {
      caller,
      id,
      query,
      reply,
    }: Pick<Call<'GET conversations/:id/turn'>, 'caller' | 'id' | 'query' | 'reply'>,
    request: string | undefined,
  ): Promise<TurnResult> {
    return this.results.ofPrompt(caller, id, request, query.wait ?? 0, hangUpOf(reply));
  }

  /** Gives its request. The key names the requests that it takes, so the log itself knows a repeat. */
  private async prompt(call: PromptCall): Promise<string> {
    const {
      caller,
      id,
      body: { text, attachments = [], resume, takeOver, command: asCommand },
    } = call;
    const key = digestOf(idempotencyKeyOf(call.request) ?? randomUUID());
    const drafting = { operation: 'create-draft', text } as const;
    this.conversations.observedBy(caller, id, 'send');
    const [drafted, queued] = ['draft', 'prompt'].map((step) =>
      this.feed.records.earlierRequest(id, caller.id, `${key}.${step}`),
    );
    if (drafted && drafted.digest !== digestOf(drafting))
      throw new DecklogError(
        'conflict',
        'This Idempotency-Key was used for another prompt.',
        'Use a new one.',
      );
    if (queued) return queued.request;
    if (text.trim() === '' && attachments.length === 0)
      throw new DecklogError('invalid_input', 'The prompt is empty.');

    await this.control.readyForPrompt({ caller, id, takeOver }, resume);
    const { receipt } = await this.control.use(
      { caller, id, takeOver, asCommand, operation: 'prompt' },
      async (perform) => {
        const draft = `${(await perform(drafting, `${key}.draft`)).receipt.request}.draft`;
        const isRevised = attachments.length > 0;
        if (isRevised)
          await perform({ operation: 'update-draft', draft, revision: 1, text, attachments }, `${key}.files`);
        return perform({ operation: 'prompt', draft, draftRevision: isRevised ? 2 : 1 }, `${key}.prompt`);
      },
    );
    return receipt.request;
  }

  /** An approval's id changes with control, so its decision's id, with which that begins, names it too. */
  private async answer(
    call: Call<'POST conversations/:id/approvals/:approval'>,
  ): Promise<string | undefined> {
    const {
      caller,
      id,
      approval,
      body: { allow, intentDigest, takeOver },
    } = call;
    const conversation = this.conversations.observedBy(caller, id, 'approve');
    const question = conversation.questions.find((one) => `${approval}.`.startsWith(`${one.id}.`));
    if (!question) throw new DecklogError('conflict', REASONS['approval-not-pending']);
    if (question.intentDigest !== intentDigest)
      throw new DecklogError('conflict', REASONS['intent-mismatch']);
    const operation = 'approval';
    await this.control.use({ caller, id, takeOver, operation }, (perform, controlled) =>
      perform({
        operation,
        approval: approvalId(controlled, question.id),
        choice: allow ? 'allow' : 'deny',
        intentDigest,
      }),
    );
    return runningPrompt(conversation)?.request;
  }
}
