import type { Observable, Subscription } from 'rxjs';
import type { EarlierDeltas, Outlet } from '../../../api/index.js';
import { textOf, type ChatEvent, type DetachReason } from '../../../contracts/index.js';
import { LiveFeed, type BlobStore } from '../../../event-sourcing/index.js';
import { findConnection } from '../../domain/control/connections.js';
import type { Conversation } from '../../domain/conversation.js';
import { activeGrant } from '../../domain/grants/grants.js';
import { visibleTo } from '../../domain/records/held-records.js';
import { clientView } from '../../domain/requests/client-view.js';
import { isSentUnasked, withContent } from '../../projections/blob-content.js';
import { ChatFeed } from '../../projections/chat-feed.js';
import { Conversations, type Revised } from '../../projections/conversations.js';
import { Backlog, type Batch } from './backlog.js';

export interface Observer {
  actor: string;
  connection: string;
  channelRef: string;
  outlet: Outlet;
  /** Tells if the conversation's stream stops at an unreadable event. */
  stops: Observable<Error>;
  onDetached(reason: DetachReason): void;
  onFault(error: unknown): void;
}

/** Sends one connection what it may see of a conversation, for as long as it holds its grant and its socket holds it. */
export class ConversationFeed {
  private readonly backlog: Backlog;
  private readonly feed: LiveFeed<Batch>;
  private readonly watchingForStop: Subscription;
  private sentView = '';
  /** What the observer's right was last judged on, which streamed text leaves as it is. */
  private cleared: (Pick<Conversation, 'connections' | 'grants'> & { until: number }) | undefined;
  private closed = false;
  private readonly earlierDeltas: EarlierDeltas = (delta) => earlierDeltas(this.sources.feed, delta);

  constructor(
    private readonly sources: { conversations: Conversations; feed: ChatFeed; blobs: BlobStore },
    readonly observer: Observer,
    private readonly start: Revised,
    after: number | undefined,
  ) {
    this.backlog = new Backlog(sources.feed, sources.conversations, observer.actor, start, after);
    this.feed = new LiveFeed<Batch>(sources.feed.changesOf(start.conversation.id), {
      readBacklog: () => this.backlog.read(),
      deliver: (batch) => this.deliver(batch),
      onFault: (error) => observer.onFault(error),
    });
    // The client attaches again, and is then told why it cannot.
    this.watchingForStop = observer.stops.subscribe((error) => observer.onFault(error));
  }

  /** Resolves once all that has happened so far is sent, to whether the feed is still open. */
  async flush(): Promise<boolean> {
    await this.feed.flush();
    return !this.closed;
  }

  close(): void {
    this.closed = true;
    this.feed.close();
    this.watchingForStop.unsubscribe();
  }

  private async deliver(batch: Batch): Promise<void> {
    const reason = this.reasonToEnd();
    if (reason) {
      this.close();
      // Closing the socket makes the client attach again, and repeat the requests that would be refused here.
      if (reason === 'given-up')
        this.observer.onFault(
          new Error('The other servers took this one for dead, and dropped its connections.'),
        );
      else this.observer.onDetached(reason);
      return;
    }
    for (const record of visibleTo(this.observer.actor, batch.records)) {
      if (isSentUnasked(record)) await this.send(await withContent(this.sources.blobs, record));
    }
    if (mayChangeView(batch)) await this.sendViewIfChanged(batch);
    if (batch.page) await this.send(batch.page);
    for (const event of batch.events) await this.send(event, event.json);
    this.backlog.markServed(batch);
  }

  /** Judged on the newest state, not on the batch's: a reader that is behind gets nothing after its revocation. */
  private reasonToEnd(): DetachReason | 'given-up' | undefined {
    const { actor, connection: id, channelRef } = this.observer;
    const { conversation } = this.sources.conversations.revised(this.start.conversation.id) ?? this.start;
    const { connections, grants } = conversation;
    const { cleared } = this;
    if (cleared?.connections === connections && cleared.grants === grants && Date.now() < cleared.until)
      return undefined;

    const connection = findConnection(conversation, id);
    const grant = activeGrant(conversation, actor, new Date().toISOString());
    if (!connection || !grant) return 'revoked';
    this.cleared = { connections, grants, until: Date.parse(grant.expiresAt) };
    if (connection.authenticatedChannelRef !== channelRef) return 'superseded';
    return connection.state === 'disconnected' ? 'given-up' : undefined;
  }

  private async sendViewIfChanged({ conversation, revision }: Revised): Promise<void> {
    const { actor, connection } = this.observer;
    const view = clientView(conversation, { actor, connection, revision, at: new Date().toISOString() });
    const substance = JSON.stringify([view.target, view.controlMode, view.operations]);
    if (substance === this.sentView) return;
    this.sentView = substance;
    await this.send(view);
  }

  private send(record: object, json?: string): Promise<void> {
    return this.closed
      ? Promise.resolve()
      : this.observer.outlet.sendRecord(record, json, this.earlierDeltas);
  }
}

/** No guard asks who else is connected, and in a crowd that is what changes most. */
function mayChangeView({ minor, missed, records }: Batch): boolean {
  const isArrival = !missed && records.length === 1 && records[0]?.record.kind === 'connection';
  return !minor && !isArrival;
}

/** What a block had streamed before one of its deltas, newest first, wherever a reader began. */
function* earlierDeltas(
  { events }: ChatFeed,
  { target, sequence, message, type, content }: ChatEvent,
): Generator<string> {
  for (const earlier of events.before(target.conversation, sequence)) {
    const [block] = earlier.content;
    if (earlier.message !== message) continue;
    if (earlier.type === 'message-start' || earlier.type === 'tool-start') return;
    if (earlier.type !== type || !block || block.block !== content[0]?.block) continue;
    yield textOf(block);
    if (earlier.updateMode === 'replace') return;
  }
}
