import type { ImportedEntry } from '../../../contracts/imports.js';
import type { ChatEvent, Entry, MessageRole, Receipt, Usage } from '../../../contracts/index.js';
import { importedEntryId, importedMessageId } from '../../domain/lifecycle/imports.js';
import type { Conversation } from '../../domain/state/conversation.js';
import type { ConversationEvent } from '../../domain/state/events.js';
import { runningPrompt, targetOf } from '../../domain/state/queries.js';
import type { FeedRecord } from './records.js';

/** What the feed must remember of a conversation from one decision to the next. */
export interface Feed {
  streamEpoch: string;
  /** That of the latest chat event. */
  sequence: number;
  /** The last sequence at which no message was open. A page goes this far. */
  quietSequence: number;
  /** Pages hold only the entries after this sequence. Those before it are of an import that has been rewritten. */
  importStart: number;
  lastEntry: string | null;
  /** For each open message, the request of its turn, and the sequence of the chat event that opened it. */
  openings: { id: string; role: MessageRole; request: string | null; sequence: number }[];
  /** Those that are still open. */
  records: FeedRecord[];
  usage: Usage;
}

export interface Announcement {
  event: ChatEvent;
  /** Set on a `message-end`. */
  links?: EntryLinks;
}

type Kept<Kind> = Extract<FeedRecord, { kind: Kind }>;

/** What each type of event adds to the feed. Those that are left out add nothing. */
export type FeedReaders = {
  [Type in ConversationEvent['type']]?: (
    writer: FeedWriter,
    event: ConversationEvent & { type: Type },
  ) => void;
};

/** Gathers what one decision adds to the feed. It replaces what it changes, so the feed that it is given stays as it is. */
export class FeedWriter {
  readonly feed: Feed;
  readonly announced: Announcement[] = [];
  /** The conversation before and after the event that is being read. */
  before: Conversation;

  constructor(
    feed: Feed,
    public conversation: Conversation,
    readonly at: string,
  ) {
    this.feed = { ...feed };
    this.before = conversation;
  }

  /** Gives the id. Clients keep sequences, so which events announce, and how often, is part of the stored format. */
  announce(type: ChatEvent['type'], fields: Partial<ChatEvent> = {}, links?: EntryLinks): string {
    const { feed } = this;
    feed.sequence += 1;
    if (feed.openings.length === 0) feed.quietSequence = feed.sequence;
    const event = newEvent(feed, targetOf(this.conversation), type, this.at, fields);
    this.announced.push({ event, links });
    return event.id;
  }

  get runningRequest(): string | null {
    return this.conversation.run.ownTurn === null
      ? (runningPrompt(this.conversation)?.request ?? null)
      : null;
  }

  add(...records: FeedRecord[]): void {
    this.feed.records = [...this.feed.records, ...records];
  }

  all<Kind extends FeedRecord['kind']>(kind: Kind): Kept<Kind>[] {
    return this.feed.records.filter((record): record is Kept<Kind> => record.kind === kind);
  }

  revise<Record extends FeedRecord>(record: Record, changes: Partial<Record>): void {
    this.feed.records = this.feed.records.map((one) => (one === record ? { ...record, ...changes } : one));
  }

  /** A receipt that has ended is no longer open, so it cannot move again. */
  moveReceipt(
    request: string | null,
    state: Receipt['state'],
    event: string,
    reasonCode: string | null = null,
  ): void {
    const receipt = this.all('receipt').find((one) => one.request === request);
    if (receipt) this.revise(receipt, { state, event, reasonCode, revision: receipt.revision + 1 });
  }
}

/** What an entry has that its `message-end` event has not. */
export type EntryLinks = Pick<Entry, 'parent' | 'nativeEntry'>;

export function newEvent(
  { streamEpoch, sequence }: Pick<ChatEvent, 'streamEpoch' | 'sequence'>,
  target: ChatEvent['target'],
  type: ChatEvent['type'],
  at: string,
  fields: Partial<ChatEvent>,
): ChatEvent {
  return {
    version: 2,
    kind: 'event',
    id: `${streamEpoch}.${sequence}`,
    target,
    sequence,
    streamEpoch,
    type,
    request: null,
    entry: null,
    contentIndex: null,
    updateMode: 'none',
    content: [],
    visibility: 'permitted-visible',
    createdAt: at,
    stop: null,
    message: null,
    part: null,
    lastPart: null,
    role: null,
    ...fields,
  };
}

export function entryOf(event: ChatEvent, { parent, nativeEntry }: EntryLinks): Entry {
  const { entry: id, target, role, request, content, part, lastPart, createdAt, message } = event;
  if (id === null || role === null || part === null || lastPart === null || message === null) {
    throw new Error(`The event ${event.id} does not end a message.`);
  }
  const { conversation, branch, execution } = target;
  return {
    version: 2,
    kind: 'entry',
    id,
    conversation,
    branch,
    parent,
    execution,
    nativeEntry,
    role,
    request,
    content,
    part,
    lastPart,
    createdAt,
    message,
  };
}

/** The `message-end` of an imported entry. */
export function importedEventFields(
  epoch: number,
  { place, role, part, lastPart, content }: ImportedEntry,
): Partial<ChatEvent> & { entry: string } {
  const message = importedMessageId(epoch, place);
  const entry = importedEntryId(epoch, place, lastPart ? 'last' : part);
  return { message, role, entry, part, lastPart, updateMode: 'replace', content };
}
