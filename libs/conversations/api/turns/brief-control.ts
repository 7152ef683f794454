import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import pRetry from 'p-retry';
import { Locks } from '../../../agent-host/index.js';
import type { Caller } from '../../../api/index.js';
import {
  Command,
  ConfirmableOperation,
  DecklogError,
  type ErrorCode,
  type Operation,
  type ReasonCode,
  type Reply,
} from '../../../contracts/index.js';
import { ThisServer } from '../../../servers/index.js';
import { ConversationCommands } from '../../conversation-commands.js';
import { channelRef, connect, disconnect } from '../../domain/access/connections.js';
import { requireObserver } from '../../domain/access/grants.js';
import { obstacleTo } from '../../domain/requests/guards.js';
import type { Conversation } from '../../domain/state/conversation.js';
import { controllerOf, targetOf } from '../../domain/state/queries.js';
import { Refusal } from '../../domain/state/request.js';
import type { Channel } from '../../domain/state/shapes.js';
import { Conversations } from '../../projections/conversations.js';
import { ClientRequests } from '../socket/client-requests.js';

/** Performs one operation of CHAT-01, or throws its `Refusal`. With an `id` that it has had, it only gives the reply again. */
export type Perform = (command: Command, id?: string) => Promise<Reply>;

export interface Order {
  caller: Caller;
  id: string;
  takeOver?: boolean;
  asCommand?: boolean;
  /** Control is taken from nobody for an operation that would be refused. CHAT-01 has none for answering a question. */
  operation: Operation | 'answer';
}

/** Another server, or a socket of the same person, moved control meanwhile. */
const LOST_RACES: ReasonCode[] = ['not-attached', 'not-controller', 'already-controller', 'stale-generation'];
const RETRIES = { retries: 8, minTimeout: 10, randomize: true };

/** Gives a caller with no socket a connection in control, for one request. The rules are those of any other client. */
@Injectable()
export class BriefControl {
  private readonly locks = new Locks();

  constructor(
    private readonly commands: ConversationCommands,
    private readonly conversations: Conversations,
    private readonly requests: ClientRequests,
    private readonly server: ThisServer,
  ) {}

  async use<Result>(
    order: Order,
    work: (perform: Perform, conversation: Conversation) => Promise<Result>,
  ): Promise<Result> {
    const attempt = (): Promise<Result> => this.locks.run(order.id, () => this.attempt(order, work));
    try {
      return await pRetry(attempt, {
        ...RETRIES,
        shouldRetry: ({ error }) => error instanceof Refusal && LOST_RACES.includes(error.reason),
      });
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      const codes: Partial<Record<ReasonCode, ErrorCode>> = {
        'not-granted': 'forbidden',
        'request-id-reused': 'conflict',
      };
      const { message, reason: reasonCode } = error;
      throw errorFor(reasonCode, codes[reasonCode] ?? 'refused', message);
    }
  }

  /** With `resume`, it starts an agent that is stopped. */
  async readyForPrompt({ caller, id, takeOver }: Omit<Order, 'operation'>, resume = false): Promise<void> {
    if ((await this.settled(id)).binding.state !== 'stopped' || !resume) return;
    const operation = 'recover';
    await this.use({ caller, id, takeOver, operation }, async (perform, { binding }) =>
      perform({ operation, stop: binding.stop ?? 'none', confirmation: await confirmed(perform, operation) }),
    );
    if ((await this.settled(id)).binding.state !== 'active')
      throw new DecklogError('refused', 'The agent did not start.', "See the conversation's latest notice.");
  }

  /** Waits out a start or a stop, each of which has a time limit. */
  private settled(id: string): Promise<Conversation> {
    return this.conversations.until(
      id,
      ({ binding: { admission, state } }) =>
        admission === 'open' || state === 'stopped' || state === 'uncertain',
    );
  }

  private async attempt<Result>(
    order: Order,
    work: (perform: Perform, conversation: Conversation) => Promise<Result>,
  ): Promise<Result> {
    const { caller, id } = order;
    const found = this.conversations.observedBy(caller, id);
    requirePossible(found, order);
    // Taking control from one's own connection would give the waiting prompts back, so that one is used instead.
    const own = controllerOf(found)?.actor === caller.id ? controllerOf(found) : undefined;
    if (own?.state === 'connected')
      return work(this.performer(order, found, own.id, own.authenticatedChannelRef), found);

    const channel: Channel = {
      ref: channelRef(this.server.id, this.server.incarnation, 0),
      transport: 'local-terminal',
    };
    const { events } = await this.commands.execute(id, caller.metadata, (conversation, context) =>
      connect(conversation, { actor: caller.id, channel, resumes: own?.id }, context),
    );
    const { connection } = events[0] as { connection: string };
    try {
      if (!own) await takeControl(this.performer(order, found, connection, channel.ref), found);
      const controlled = this.conversations.require(id);
      return await work(this.performer(order, controlled, connection, channel.ref), controlled);
    } finally {
      await this.commands.execute(id, caller.metadata, (conversation) =>
        disconnect(conversation, connection, channel.ref),
      );
    }
  }

  private performer(
    { caller: { metadata }, asCommand = false }: Order,
    seen: Conversation,
    connection: string,
    channelRef: string,
  ): Perform {
    return async (command, id = randomUUID()) => {
      const request = {
        version: 2,
        kind: 'clientRequest',
        id,
        connection,
        target: targetOf(seen),
        command,
      } as const;
      const reply = await this.requests.answer(request, { metadata, channelRef, asCommand });
      if (reply.receipt.state === 'rejected') throw new Refusal(reply.receipt.reasonCode as ReasonCode);
      return reply;
    };
  }
}

function requirePossible(conversation: Conversation, { caller, takeOver, operation }: Order): void {
  const { grant } = requireObserver(conversation, caller.id, new Date().toISOString());
  const inControl = {
    ...conversation,
    binding: { ...conversation.binding, controllerConnection: caller.id },
  };
  const obstacle =
    operation !== 'answer' &&
    obstacleTo(operation, inControl, {
      grant,
      connection: caller.id,
      target: targetOf(conversation),
    });
  if (obstacle === 'admission-closed' && conversation.archived) throw new Refusal('archived');
  if (obstacle === 'admission-closed' && conversation.binding.state === 'stopped')
    throw errorFor(
      'already-stopped',
      'refused',
      'The agent is not running.',
      'Send a prompt with "resume": true.',
    );
  if (obstacle) throw new Refusal(obstacle);
  const holder = controllerOf(conversation)?.actor ?? caller.id;
  // A task's worker cannot approve, and takes control back by itself.
  const givesWay = (operation === 'approval' || operation === 'answer') && holder === conversation.worker;
  if (holder !== caller.id && !takeOver && !givesWay)
    throw errorFor(
      'not-controller',
      'forbidden',
      `${holder} has control of this conversation.`,
      'Take over to take it from them.',
    );
}

async function takeControl(perform: Perform, { binding }: Conversation): Promise<unknown> {
  if (binding.admission === 'open') return perform({ operation: 'takeover' });
  const operation = 'acquire-recovery-control';
  return perform({ operation, confirmation: await confirmed(perform, operation) });
}

export async function confirmed(perform: Perform, operationToConfirm: ConfirmableOperation): Promise<string> {
  const { receipt } = await perform({ operation: 'issue-confirmation', operationToConfirm });
  const confirmation = `${receipt.request}.confirmation`;
  await perform({ operation: 'answer-confirmation', confirmation, answer: 'confirm' });
  return confirmation;
}

function errorFor(reasonCode: string, ...error: ConstructorParameters<typeof DecklogError>): DecklogError {
  return Object.assign(new DecklogError(...error), { reasonCode });
}
