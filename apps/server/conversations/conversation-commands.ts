import { randomUUID } from 'node:crypto';
import { Inject, Injectable } from '@nestjs/common';
import {
  conversationStreams,
  noSuchConversation,
  type Conversation,
  type Fact,
  type Moment,
} from '../../../libs/conversations/index.js';
import type { ChainHead, EventLog, Position } from '../../../libs/event-log/index.js';
import { CommandLoop, type Origin, type Step } from '../../../libs/event-sourcing/index.js';
import { EVENT_LOG } from '../startup/resources.js';
import { ReadModels } from '../storage/read-models.js';

export type Outcome = Step<Conversation, Fact>;

export interface Durable {
  conversation: Conversation;
  head: ChainHead;
  position: Position;
}

/** The one way by which anything is appended to a conversation. It supplies the time and the ids. */
@Injectable()
export class ConversationCommands {
  private readonly loop: CommandLoop<Conversation | null, Fact>;

  constructor(@Inject(EVENT_LOG) eventLog: EventLog, readModels: ReadModels) {
    this.loop = new CommandLoop(eventLog, conversationStreams, readModels.conversations.projection);
  }

  async begin(id: string, origin: Origin, decide: (moment: Moment) => Fact[]): Promise<Position> {
    const { position } = await this.loop.execute(id, origin, (existing, at) =>
      existing ? [] : decide({ id: randomUUID(), at }),
    );
    return position;
  }

  execute(
    id: string,
    origin: Origin,
    decide: (conversation: Conversation, moment: Moment) => Fact[],
  ): Promise<Outcome> {
    return this.loop.execute(id, origin, (state, at) =>
      decide(existing(state), { id: randomUUID(), at }),
    ) as Promise<Outcome>;
  }

  executeWithLookups(
    id: string,
    origin: Origin,
    decide: (durable: Durable, moment: Moment) => Promise<Fact[]>,
  ): Promise<Outcome> {
    return this.loop.executeWithLookups(id, origin, ({ state, head, position }, at) =>
      decide({ conversation: existing(state), head, position }, { id: randomUUID(), at }),
    ) as Promise<Outcome>;
  }
}

function existing(conversation: Conversation | null): Conversation {
  if (!conversation) throw noSuchConversation();
  return conversation;
}
