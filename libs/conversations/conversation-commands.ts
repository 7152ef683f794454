import { Injectable } from '@nestjs/common';
import {
  CommandBus,
  type Changed,
  type CommandContext,
  type Decide,
  type Folded,
  type Metadata,
} from '../event-sourcing/index.js';
import type { Conversation } from './domain/state/conversation.js';
import type { ConversationEvent } from './domain/state/events.js';
import { Conversations } from './projections/conversations.js';

export type ConversationOutcome = Changed<Conversation, ConversationEvent>;

/** The command bus, for conversations. */
@Injectable()
export class ConversationCommands {
  constructor(
    private readonly bus: CommandBus,
    private readonly conversations: Conversations,
  ) {}

  /** Does nothing if the conversation has begun. */
  async begin(
    id: string,
    metadata: Metadata,
    decide: (context: CommandContext) => ConversationEvent[],
  ): Promise<void> {
    await this.bus.execute(this.conversations, id, metadata, (existing, context) =>
      existing ? [] : decide(context),
    );
  }

  execute(
    id: string,
    metadata: Metadata,
    decide: Decide<Conversation, ConversationEvent>,
  ): Promise<ConversationOutcome> {
    return this.bus.change(this.conversations, id, metadata, decide);
  }

  /** Does not wait for the projections. */
  append(
    id: string,
    metadata: Metadata,
    decide: Decide<Conversation, ConversationEvent>,
  ): Promise<ConversationOutcome> {
    const { bus, conversations } = this;
    return bus.append(conversations, id, metadata, (state, context) =>
      decide(conversations.existing(state), context),
    ) as Promise<ConversationOutcome>;
  }

  executeWithLookups(
    id: string,
    metadata: Metadata,
    decide: (
      folded: Folded<Conversation>,
      context: CommandContext,
    ) => ConversationEvent[] | Promise<ConversationEvent[]>,
  ): Promise<ConversationOutcome> {
    return this.bus.changeWithLookups(this.conversations, id, metadata, decide);
  }
}
