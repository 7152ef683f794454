import { Injectable } from '@nestjs/common';
import type { Caller } from '../api/index.js';
import type { Capability } from '../contracts/index.js';
import {
  CommandBus,
  type Changed,
  type CommandContext,
  type Decide,
  type Folded,
  type Metadata,
} from '../event-sourcing/index.js';
import { requireController } from './domain/access/control.js';
import { requireCapable, requireCreatorOrAdmin } from './domain/access/grants.js';
import type { Conversation } from './domain/state/conversation.js';
import type { ConversationEvent } from './domain/state/events.js';
import { Conversations } from './projections/conversations.js';

export type ConversationOutcome = Changed<Conversation, ConversationEvent>;

/** Who asks, about which conversation, as every route's call has it. */
interface Asking {
  caller: Caller;
  id: string;
}
type Rule = Decide<Conversation, ConversationEvent>;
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

  execute: Command<Rule> = (...command) => this.bus.change(this.conversations, ...command);

  /** Does not wait for the projections. */
  append: Command<Rule> = (id, metadata, decide) =>
    this.bus.append(this.conversations, id, metadata, (state, context) =>
      decide(this.conversations.existing(state), context),
    ) as Promise<ConversationOutcome>;

  executeWithLookups: Command<DecideWithLookups> = (...command) =>
    this.bus.changeWithLookups(this.conversations, ...command);

  // These check the caller's right on the very state that is decided on.

  asOwner = ({ caller, id }: Asking, decide: Rule): Promise<ConversationOutcome> =>
    this.execute(id, caller.metadata, (state, context) =>
      decide(requireCreatorOrAdmin(state, caller, context.at), context),
    );

  asController = ({ caller, id }: Asking, needed: Capability, decide: Rule): Promise<ConversationOutcome> =>
    this.execute(id, caller.metadata, (state, context) =>
      decide(requireController(state, caller.id, needed, context.at), context),
    );

  asGrantee = ({ caller, id }: Asking, needed: Capability[], decide: Rule): Promise<ConversationOutcome> =>
    this.execute(id, caller.metadata, (state, context) =>
      decide(requireCapable(state, caller.id, needed, context.at), context),
    );
}
