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

type Command<Decision> = (id: string, metadata: Metadata, decide: Decision) => Promise<ConversationOutcome>;
type DecideWithLookups = (
  folded: Folded<Conversation>,
  context: CommandContext,
) => ConversationEvent[] | Promise<ConversationEvent[]>;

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

  execute: Command<Decide<Conversation, ConversationEvent>> = (...command) =>
    this.bus.change(this.conversations, ...command);

  /** Does not wait for the projections. */
  append: Command<Decide<Conversation, ConversationEvent>> = (id, metadata, decide) =>
    this.bus.append(this.conversations, id, metadata, (state, context) =>
      decide(this.conversations.existing(state), context),
    ) as Promise<ConversationOutcome>;

  executeWithLookups: Command<DecideWithLookups> = (...command) =>
    this.bus.changeWithLookups(this.conversations, ...command);
}
