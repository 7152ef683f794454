import { Injectable, type OnModuleInit } from '@nestjs/common';
import { DecklogError } from '../../contracts/index.js';
import { isOutage } from '../../contracts/outages.js';
import { Logger, Process, systemMetadata, type Decide, type Work } from '../../event-sourcing/index.js';
import { Hosts } from '../../hosts/index.js';
import { ConversationCommands } from '../conversation-commands.js';
import { endUndo, turnsToUndo } from '../domain/review/undo.js';
import type { Conversation, Undo } from '../domain/state/conversation.js';
import type { ConversationEvent } from '../domain/state/events.js';
import { isUndoing } from '../domain/state/queries.js';
import { checkoutRefOf } from '../domain/turns/checkout.js';
import { CheckoutHistory } from '../projections/checkouts.js';
import { Conversations } from '../projections/conversations.js';

/** Carries each undo through on its host: a snapshot, which the log keeps, and then the writing of files. */
@Injectable()
export class Undos extends Process implements OnModuleInit {
  constructor(
    private readonly commands: ConversationCommands,
    private readonly conversations: Conversations,
    private readonly checkouts: CheckoutHistory,
    private readonly hosts: Hosts,
    log: Logger,
  ) {
    super(log);
  }

  onModuleInit(): void {
    this.conversations.changes.subscribe(({ id, state }) => void (isUndoing(state) && this.wake(id)));
    const wakeAll = (): void => this.conversations.withPendingWork().forEach((id) => void this.wake(id));
    this.hosts.changes.subscribe(wakeAll);
    wakeAll();
  }

  protected override workOf(id: string): Work[] {
    const conversation = this.conversations.find(id);
    if (!conversation || !isUndoing(conversation)) return [];
    const isHeld = this.hosts.reachOf(conversation.binding.scope.host).state === 'held';
    return isHeld ? [{ key: id, run: () => this.advance(conversation) }] : [];
  }

  private async advance(conversation: Conversation): Promise<unknown> {
    const { id: item, to } = conversation.undo as Undo;
    const [ref, host] = [checkoutRefOf(conversation), this.hosts.ask(conversation.binding.scope.host)];
    const append = (decide: Decide<Conversation, ConversationEvent>): Promise<unknown> =>
      this.commands.execute(conversation.id, systemMetadata('reactor'), decide);
    try {
      const turns = this.checkouts.turns(conversation.id);
      const present = turns.find((turn) => turn.item === item)?.before;
      if (!present) {
        const snapshot = await host.takeSnapshot(ref);
        return await append(() => [{ type: 'snapshot-taken', item, edge: 'before', ...snapshot }]);
      }
      const undone = await host.undoTurns({ ...ref, present, turns: turnsToUndo(turns, to) });
      return await append((state, context) => endUndo(state, item, undone, context));
    } catch (error) {
      if (isOutage(error)) throw error;
      this.log.warn({ err: error, conversation: conversation.id }, 'An undo failed');
      const problem = error instanceof DecklogError ? error.message : "See the server's log.";
      return append((state, context) => endUndo(state, item, { problem }, context));
    }
  }
}
