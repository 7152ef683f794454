import { Routes, type Caller, type Handlers } from '../../api/index.js';
import { ConversationModel, DecklogError, modelInForce, type SeatOffer } from '../../contracts/index.js';
import { Hosts } from '../../hosts/index.js';
import { ConversationCommands } from '../conversation-commands.js';
import type { Conversation } from '../domain/state/conversation.js';
import { isReadOnlyImport } from '../domain/state/queries.js';
import { checkoutRefOf } from '../domain/turns/checkout.js';
import { switchModel } from '../domain/turns/models.js';
import { Conversations } from '../projections/conversations.js';

/** What a person needs beside the prompt that they write: its model, and the commands and files that it can name. */
@Routes()
export class ComposerRoutes {
  constructor(
    private readonly commands: ConversationCommands,
    private readonly conversations: Conversations,
    private readonly hosts: Hosts,
  ) {}

  readonly handlers: Handlers = {
    'GET conversations/:id/model': ({ caller, id }) =>
      this.modelOf(this.conversations.observedBy(caller, id)),

    'PUT conversations/:id/model': async (call) => {
      const asked = { actor: call.caller.id, wanted: call.body };
      const { state } = await this.commands.asController(call, 'send', (conversation, context) =>
        switchModel(conversation, { ...asked, seat: this.seatOf(conversation) }, context),
      );
      return this.modelOf(state);
    },

    'GET conversations/:id/commands': async (call) => {
      const { scope, execution, nativeSession } = this.asSender(call).binding;
      return { items: await this.hosts.ask(scope.host).listCommands(execution, nativeSession) };
    },

    'GET conversations/:id/files': async (call) => {
      const conversation = this.asSender(call);
      const host = this.hosts.ask(conversation.binding.scope.host);
      return { items: await host.findFiles(checkoutRefOf(conversation), call.query.q ?? '') };
    },
  };

  private modelOf(conversation: Conversation): ConversationModel {
    const { choice, context = null } = conversation;
    return { ...modelInForce(this.seatOf(conversation), choice), context };
  }

  private seatOf({ binding: { scope } }: Conversation): SeatOffer {
    const { seat } = this.hosts.offersAt(scope);
    if (seat) return seat;
    throw new DecklogError('refused', `The conversation's host does not offer the seat ${scope.seat}.`);
  }

  /** One who only watches is not told what the folder holds. */
  private asSender({ caller, id }: { caller: Caller; id: string }): Conversation {
    const conversation = this.conversations.observedBy(caller, id, 'send');
    if (isReadOnlyImport(conversation))
      throw new DecklogError('refused', 'An imported history has no agent.');
    return conversation;
  }
}
