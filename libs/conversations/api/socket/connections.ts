import { Injectable } from '@nestjs/common';
import { filter } from 'rxjs';
import type { Peer } from '../../../api/index.js';
import { DecklogError, type Attach, type ClientRequest } from '../../../contracts/index.js';
import { BlobStore, Projector, streamName } from '../../../event-sourcing/index.js';
import { ConversationCommands } from '../../conversation-commands.js';
import { connect, disconnect } from '../../domain/access/connections.js';
import { noSuchConversation } from '../../domain/access/grants.js';
import { conversationStreams } from '../../domain/decider.js';
import type { Channel } from '../../domain/state/shapes.js';
import { ChatFeed } from '../../projections/chat-feed.js';
import { Conversations } from '../../projections/conversations.js';
import { Statuses } from '../../projections/statuses.js';
import { ClientRequests, unstoredReply } from './client-requests.js';
import { ConversationFeed, requireResumable } from './conversation-feed.js';
import { LiveBatches } from './presence.js';

const MAX_ATTACHED_CONVERSATIONS = 1000;

/** What the connections of every socket share. */
@Injectable()
export class SocketConnections {
  constructor(
    readonly commands: ConversationCommands,
    readonly requests: ClientRequests,
    readonly conversations: Conversations,
    readonly feed: ChatFeed,
    readonly batches: LiveBatches,
    readonly statuses: Statuses,
    readonly projector: Projector,
    readonly blobs: BlobStore,
  ) {}
}

/** The conversations that one socket is attached to, with one connection in each. */
export class Connections {
  private readonly feeds = new Map<string, ConversationFeed>();
  private readonly takingCommands = new WeakSet<ConversationFeed>();
  private readonly revoked = new Set<string>();

  constructor(
    private readonly services: SocketConnections,
    private readonly peer: Peer,
    private readonly channel: Channel,
  ) {}

  async attach(attach: Attach): Promise<void> {
    const { commands, conversations, statuses, projector } = this.services;
    this.services.feed.status.requireCaughtUp();
    if (statuses.status.state === 'rebuilding') throw statuses.status.refusal();
    const { conversation: id, connection: resumes, after } = attach;
    const { actor, outlet } = this.peer;
    await this.detach(id);
    if (this.feeds.size >= MAX_ATTACHED_CONVERSATIONS) {
      const message = `A socket can be attached to ${MAX_ATTACHED_CONVERSATIONS} conversations.`;
      throw new DecklogError('refused', message, 'Detach from one, or open another socket.');
    }

    // The client may have been served by another server, which was further on.
    const hasPlace = after !== undefined || attach.streamEpoch !== undefined;
    if (hasPlace) await projector.reachHead();
    const { events } = await commands.execute(id, this.peer.metadata(), (conversation, context) => {
      const connecting = connect(conversation, { actor, channel: this.channel, resumes }, context);
      if (hasPlace) requireResumable(this.services.feed.of(id), attach);
      return connecting;
    });

    const [opened] = events;
    const start = conversations.revised(id);
    if (!start || !opened || !('connection' in opened)) throw noSuchConversation();

    const { connection } = opened;
    const feed = new ConversationFeed(
      this.services,
      {
        actor,
        connection,
        channelRef: this.channel.ref,
        outlet,
        stops: projector.stops.pipe(filter(({ stream }) => stream === streamName(conversationStreams, id))),
        onFault: (error) => this.peer.fail(error),
        onDetached: (reason) => {
          this.feeds.delete(id);
          if (reason === 'revoked') this.revoked.add(id);
          void outlet.send({ event: 'detached', data: { conversation: id, reason } });
        },
      },
      start,
      after,
    );
    this.feeds.set(id, feed);
    if (attach.commands) this.takingCommands.add(feed);
    this.revoked.delete(id);
    if (statuses.status.state === 'stopped')
      await outlet.send({ event: 'status', data: { conversation: id, status: null } });
    if (await feed.flush()) await outlet.send({ event: 'attached', data: { conversation: id, connection } });
  }

  async detach(id: string): Promise<void> {
    const feed = this.feeds.get(id);
    if (!feed) return;
    feed.close();
    this.feeds.delete(id);
    await this.services.commands.append(id, this.peer.metadata(), (conversation) =>
      disconnect(conversation, feed.observer.connection, this.channel.ref),
    );
  }

  async detachAll(): Promise<void> {
    await Promise.all([...this.feeds.keys()].map((id) => this.detach(id)));
  }

  /** The reply follows the records that the request changed, so a client that has it has them too. */
  async request(request: ClientRequest): Promise<void> {
    const { conversation } = request.target;
    const feed = this.feeds.get(conversation);
    // Without a connection nothing is looked up, so a stranger learns nothing and can write nothing to the log.
    const reply = feed
      ? await this.services.requests.answer(request, {
          metadata: this.peer.metadata(request.id),
          channelRef: this.channel.ref,
          asCommand: this.takingCommands.has(feed),
        })
      : unstoredReply(request, 'rejected', this.revoked.has(conversation) ? 'not-granted' : 'not-attached');
    await feed?.flush();
    await this.peer.outlet.send({ event: 'reply', data: reply });
  }
}
