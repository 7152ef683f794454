import { Routes, type Call, type Caller, type Handlers } from '../../api/index.js';
import { DecklogError, LineComment, QueueItem, Review, Undone } from '../../contracts/index.js';
import { BlobStore } from '../../event-sourcing/index.js';
import { Hosts } from '../../hosts/index.js';
import { ConversationCommands } from '../conversation-commands.js';
import { requireController } from '../domain/access/control.js';
import { addComment, promptOfComments, removeComment, sendComments } from '../domain/review/comments.js';
import { requestUndo } from '../domain/review/undo.js';
import type { Conversation, Undo } from '../domain/state/conversation.js';
import { isBeingForceStopped, isUndoing } from '../domain/state/queries.js';
import { writeText } from '../projections/blob-content.js';
import { CheckoutHistory } from '../projections/checkouts.js';
import { Conversations } from '../projections/conversations.js';
import { ViewedFiles } from '../projections/viewed-files.js';
import { Forks } from './forks.js';
import { BriefControl } from './turns/brief-control.js';

/** Comments on a change, and taking it back. */
@Routes()
export class ReviewRoutes {
  constructor(
    private readonly commands: ConversationCommands,
    private readonly conversations: Conversations,
    private readonly checkouts: CheckoutHistory,
    private readonly viewed: ViewedFiles,
    private readonly forks: Forks,
    private readonly control: BriefControl,
    private readonly hosts: Hosts,
    private readonly blobs: BlobStore,
  ) {}

  readonly handlers: Handlers = {
    'GET conversations/:id/review': ({ caller, id }) =>
      this.reviewOf(this.conversations.observedBy(caller, id), caller),
    'POST conversations/:id/comments': async (call) => {
      const { after } = await this.commands.asGrantee(call, ['send'], (conversation, context) =>
        addComment(call.caller.id, conversation, call.body, context),
      );
      return after.comments?.at(-1) as LineComment;
    },
    'DELETE conversations/:id/comments/:comment': async (call) => {
      const { state } = await this.commands.asGrantee(call, ['send'], (conversation) =>
        removeComment(call.caller.id, conversation, call.comment),
      );
      return this.reviewOf(state, call.caller);
    },
    'POST conversations/:id/review/prompt': (call) => this.send(call),
    'PUT conversations/:id/review/viewed': async (call) => {
      const { id, caller, body } = call;
      const { state } = await this.commands.asGrantee(call, [], () =>
        this.viewed.of(id, caller.id).includes(body.fingerprint) === body.viewed
          ? []
          : [{ type: 'file-viewed', by: caller.id, ...body }],
      );
      return this.reviewOf(state, caller);
    },
    'POST conversations/:id/undo': (call) => this.undo(call),
    'POST conversations/:id/forks': ({ caller, id, body }) => this.forks.create(caller, id, body),
  };

  private reviewOf({ id, comments = [] }: Conversation, caller: Caller): Review {
    return { comments, viewed: this.viewed.of(id, caller.id) };
  }

  private async send({ caller, id, body }: Call<'POST conversations/:id/review/prompt'>): Promise<QueueItem> {
    const [{ metadata }, { comments, takeOver, resume }] = [caller, body];
    const found = this.conversations.observedBy(caller, id, 'send');
    // Control is taken from nobody for comments that have gone.
    const text = promptOfComments(found, comments);
    await this.control.readyForPrompt({ caller, id, takeOver }, resume);
    const { after } = await this.control.use({ caller, id, takeOver, operation: 'prompt' }, () =>
      this.commands.executeWithLookups(id, metadata, async ({ state }, context) => {
        const events = sendComments(
          requireController(state, caller.id, 'send', context.at),
          comments,
          context,
        );
        await writeText(this.blobs, context.id, text, metadata);
        return events;
      }),
    );
    return after.queue.at(-1) as QueueItem;
  }

  private async undo(call: Call<'POST conversations/:id/undo'>): Promise<Undone> {
    const { id, caller, body } = call;
    this.conversations.observedBy(caller, id);
    await this.conversations.until(id, (conversation) => !isBeingForceStopped(conversation));
    // It leaves control where it is, so it is open only to those who could take that.
    const { after } = await this.commands.asGrantee(
      call,
      ['send', 'take-control'],
      (conversation, context) => {
        const others = this.conversations.sharingFolderWith(conversation);
        const order = { by: caller.id, to: body.to, turns: this.checkouts.turns(id), others };
        const events = requestUndo(conversation, order, context);
        if (this.hosts.reachOf(conversation.binding.scope.host).state !== 'away') return events;
        throw new DecklogError('unavailable', "The conversation's host is not connected.");
      },
    );
    const { undo } = await this.conversations.until(id, (conversation) => !isUndoing(conversation));
    const { id: item, to } = after.undo as Undo;
    const outcome = undo?.id === item ? undo.outcome : undefined;
    if (!outcome) throw new DecklogError('conflict', 'Another undo has followed.', 'See the conversation.');
    if ('problem' in outcome) throw new DecklogError('refused', `The undo failed. ${outcome.problem}`);
    const turn = this.checkouts.turns(id).find((each) => each.item === item)?.turn as number;
    return { turn, to, ...outcome };
  }
}
