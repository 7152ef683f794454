import { Routes, type Caller, type Handlers } from '../../api/index.js';
import { ConversationModel, DecklogError, modelInForce, type SeatOffer } from '../../contracts/index.js';
import { Hosts } from '../../hosts/index.js';
import { ConversationCommands } from '../conversation-commands.js';
import { requireController } from '../domain/access/control.js';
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

    'PUT conversations/:id/model': async ({ caller: { id: actor, metadata }, id, body: wanted }) => {
      const { state } = await this.commands.execute(id, metadata, (found, context) => {
        const conversation = requireController(found, actor, 'send', context.at);
        return switchModel(conversation, { actor, seat: this.seatOf(conversation), wanted }, context);
      });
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
    const seat = this.hosts.known.get(scope.host)?.inventory.seats.find(({ id }) => id === scope.seat);
    if (seat) return seat;
    throw new DecklogError('refused', `The conversation's host does not offer the seat ${scope.seat}.`);
  }

  /** One who only watches is not told what the folder holds. */
  private asSender({ caller, id }: { caller: Caller; id: string }): Conversation {
    const conversation = this.conversations.observedBy(caller, id);
    if (!this.conversations.grantOf(caller.id, id)?.capabilities.includes('send'))
      throw new DecklogError('forbidden', 'This needs the send capability.');
    if (isReadOnlyImport(conversation))
      throw new DecklogError('refused', 'An imported history has no agent.');
    return conversation;
  }
}
