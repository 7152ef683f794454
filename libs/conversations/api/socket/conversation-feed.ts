import type { Observable, Subscription } from 'rxjs';
import type { EarlierDeltas, Outlet } from '../../../api/index.js';
import {
  DEFAULT_PAGE_ENTRIES,
  textOf,
  type Attach,
  type ChatEvent,
  type DetachReason,
  type Page,
} from '../../../contracts/index.js';
import { cursorError, LiveFeed, type BlobStore } from '../../../event-sourcing/index.js';
import { findConnection, isCrowd } from '../../domain/access/connections.js';
import type { Conversation } from '../../domain/state/conversation.js';
import { activeGrant } from '../../domain/state/queries.js';
import { isSentUnasked, withContent } from '../../projections/blob-content.js';
import { ChatFeed } from '../../projections/chat-feed.js';
import { Conversations, type Revised } from '../../projections/conversations.js';
import type { Feed } from '../../projections/feed/feed-writer.js';
import { openRecords, visibleTo, withRequestedStops } from '../../projections/feed/records.js';
import { readPage } from '../../projections/pages.js';
import { Statuses, type StatusChange } from '../../projections/statuses.js';
import { placeAfter, type RecordPlace } from '../../projections/tables/record-table.js';
import { clientView } from '../../projections/views.js';
import { LiveBatches, Presence, presenceBatch, type Batch } from './presence.js';
import { statusFeed } from './status-feed.js';

interface Observer {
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
  private readonly statusFeed: LiveFeed<StatusChange> | undefined;
  private readonly watchingForStop: Subscription;
  private readonly presence: Presence;
  private sentView = '';
  private sentPeople: number | null = null;
  /** What the observer's right was last judged on, which streamed text leaves as it is. */
  private cleared: (Pick<Conversation, 'connections' | 'grants'> & { until: number }) | undefined;
  private closed = false;
  private readonly earlierDeltas: EarlierDeltas = (delta) => earlierDeltas(this.sources.feed, delta);

  constructor(
    private readonly sources: {
      conversations: Conversations;
      feed: ChatFeed;
      batches: LiveBatches;
      statuses: Statuses;
      blobs: BlobStore;
    },
    readonly observer: Observer,
    private readonly start: Revised,
    after: number | undefined,
  ) {
    this.presence = new Presence(observer.connection);
    this.backlog = new Backlog(sources.feed, sources.conversations, observer.actor, start, after);
    this.feed = new LiveFeed<Batch>(sources.batches.of(start.conversation.id), {
      readBacklog: () => this.backlog.read(),
      deliver: (batch) => this.deliver(batch),
      onFault: (error) => observer.onFault(error),
    });
    const { id } = start.conversation;
    const maySee = (): boolean => !this.closed && !this.reasonToEnd();
    this.statusFeed =
      sources.statuses.find(id) &&
      statusFeed(sources.statuses, id, this.backlog.known, { ...observer, maySee });
    // The client attaches again, and is then told why it cannot.
    this.watchingForStop = observer.stops.subscribe((error) => observer.onFault(error));
  }

  /** Resolves once all that has happened so far is sent, to whether the feed is still open. */
  async flush(): Promise<boolean> {
    await this.feed.flush();
    await this.statusFeed?.flush();
    return !this.closed;
  }

  close(): void {
    this.closed = true;
    this.feed.close();
    this.statusFeed?.close();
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
    const changed = this.presence.recordsOf(batch);
    const records = batch.missed || batch.minor ? changed : withRequestedStops(changed);
    for (const record of visibleTo(this.observer.actor, records)) {
      if (isSentUnasked(record)) await this.send(await withContent(this.sources.blobs, record));
    }
    const { people } = this.presence;
    if (people !== this.sentPeople && !this.closed) {
      this.sentPeople = people;
      await this.observer.outlet.send({
        event: 'crowd',
        data: { conversation: batch.conversation.id, people },
      });
    }
    if (mayChangeView(batch)) await this.sendViewIfChanged(batch);
    // A client resumes from its last chat event, so it must by then have the marks that came before.
    if (batch.missed ?? !batch.minor) await this.statusFeed?.flush();
    if (batch.page) await this.send(batch.page);
    for (const event of batch.events)
      if (!this.closed) await this.observer.outlet.sendShared(event, this.earlierDeltas);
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

    if (connection.authenticatedChannelRef !== channelRef) return 'superseded';
    if (connection.state === 'disconnected') return 'given-up';
    this.cleared = { connections, grants, until: Date.parse(grant.expiresAt) };
    return undefined;
  }

  private async sendViewIfChanged({ conversation, revision }: Revised): Promise<void> {
    const { actor, connection } = this.observer;
    const view = clientView(conversation, { actor, connection, revision, at: new Date().toISOString() });
    const substance = JSON.stringify([view.target, view.controlMode, view.operations]);
    if (substance === this.sentView) return;
    this.sentView = substance;
    await this.send(view);
  }

  private send(record: object): Promise<void> {
    return this.closed ? Promise.resolve() : this.observer.outlet.sendRecord(record);
  }
}

/** No guard asks who else is connected, which is what changes most. */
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

export function requireResumable(feed: Feed, { streamEpoch, after = 0 }: Attach): void {
  if (streamEpoch !== undefined && streamEpoch !== feed.streamEpoch) throw cursorError('cursor-foreign');
  if (after > feed.sequence) throw cursorError('cursor-future');
}

/** How far one observer has been served, and what the read models hold beyond that. */
class Backlog {
  private readonly served: number;
  private opening: Batch | undefined;
  private place: RecordPlace;
  private sequence: number;
  private revision = -1;

  constructor(
    private readonly readModel: ChatFeed,
    private readonly conversations: Conversations,
    private readonly actor: string,
    private readonly start: Revised,
    after: number | undefined,
  ) {
    const { conversation, revision } = start;
    // Presence chooses the connections, and the others' grants are not the observer's to see.
    const grants = conversation.grants.filter((grant) => grant.actor === actor);
    const open = openRecords({ ...conversation, grants, connections: [] }, readModel.of(conversation.id));
    if (after === undefined) {
      const { page } = readPage(readModel, conversation, {
        actor,
        cursor: null,
        limit: DEFAULT_PAGE_ENTRIES,
      });
      this.opening = { ...start, records: open, page, events: [], minor: false };
      this.place = placeAfter(revision);
      this.sequence = page.throughSequence;
      this.served = readModel.events.placeOf(conversation.id, this.sequence)?.revision ?? -1;
      return;
    }
    // A returning client also needs the records that closed while it was away. All that changed come in their order.
    const seen = readModel.events.placeOf(conversation.id, after)?.revision ?? -1;
    const unchanged = open.filter(
      ({ record }) =>
        (readModel.records.find(conversation.id, record.kind, record.id)?.revision ?? seen) <= seen,
    );
    this.opening = { ...start, records: unchanged, events: [], minor: true };
    this.place = placeAfter(seen);
    this.sequence = after;
    this.served = seen;
  }

  /** The page that the observer starts from, until it is sent, and the revision of the last chat event that it then has. */
  get known(): { page?: Page; served: number } {
    return { page: this.opening?.page, served: this.served };
  }

  /** Records go first, so that none comes later than the event that announces it. */
  read(): Batch | undefined {
    const { opening } = this;
    this.opening = undefined;
    if (opening) return { ...opening, missed: true };

    const { id } = this.start.conversation;
    const latest = this.conversations.revised(id) ?? this.start;
    const except = isCrowd(latest.conversation) ? 'connection' : undefined;
    const records = this.readModel.records.changedAfter(id, this.actor, this.place, except);
    if (records.length > 0) {
      this.place = records.at(-1) ?? this.place;
      return { ...latest, records, events: [], minor: false, missed: true };
    }
    const events = this.readModel.events.after(id, this.sequence);
    if (events.length > 0) return { ...latest, records: [], events, minor: false, missed: true };
    return latest.revision > this.revision ? presenceBatch(latest) : undefined;
  }

  markServed({ revision, events, missed }: Batch): void {
    this.revision = revision;
    if (!missed) this.place = placeAfter(revision);
    this.sequence = events.at(-1)?.sequence ?? this.sequence;
  }
}
