import { randomUUID } from 'node:crypto';
import { Inject, Injectable } from '@nestjs/common';
import {
  conversationStreams,
  noSuchConversation,
  type Conversation,
  type ConversationEvent,
  type CommandContext,
} from '../../../libs/conversations/index.js';
import type { ChainHead, EventLog, Position } from '../../../libs/event-log/index.js';
import { CommandLoop, type Metadata, type Step } from '../../../libs/event-sourcing/index.js';
import { EVENT_LOG } from '../startup/resources.js';
import { ReadModels } from '../storage/read-models.js';

export type Outcome = Step<Conversation, ConversationEvent>;

export interface Durable {
  conversation: Conversation;
  head: ChainHead;
  position: Position;
}

/** The one way by which anything is appended to a conversation. It supplies the time and the ids. */
@Injectable()
export class ConversationCommands {
  private readonly loop: CommandLoop<Conversation | null, ConversationEvent>;

  constructor(@Inject(EVENT_LOG) eventLog: EventLog, readModels: ReadModels) {
    this.loop = new CommandLoop(eventLog, conversationStreams, readModels.conversations.projection);
  }

  async begin(
    id: string,
    metadata: Metadata,
    decide: (context: CommandContext) => ConversationEvent[],
  ): Promise<Position> {
    const { position } = await this.loop.execute(id, metadata, (existing, at) =>
      existing ? [] : decide({ id: randomUUID(), at }),
    );
    return position;
  }

  execute(
    id: string,
    metadata: Metadata,
    decide: (conversation: Conversation, context: CommandContext) => ConversationEvent[],
  ): Promise<Outcome> {
    return this.loop.execute(id, metadata, (state, at) =>
      decide(existing(state), { id: randomUUID(), at }),
    ) as Promise<Outcome>;
  }

  executeWithLookups(
    id: string,
    metadata: Metadata,
    decide: (durable: Durable, context: CommandContext) => Promise<ConversationEvent[]>,
  ): Promise<Outcome> {
    return this.loop.executeWithLookups(id, metadata, ({ state, head, position }, at) =>
      decide({ conversation: existing(state), head, position }, { id: randomUUID(), at }),
    ) as Promise<Outcome>;
  }
}

function existing(conversation: Conversation | null): Conversation {
  if (!conversation) throw noSuchConversation();
  return conversation;
}
