import type { Transition } from '../../../event-sourcing/index.js';
import type { Conversation } from '../../domain/state/conversation.js';
import { isStreamedText, type ConversationEvent } from '../../domain/state/events.js';
import { byId, isUnderWay } from '../../domain/state/queries.js';
import { FeedWriter, type Announcement, type Feed } from './feed-writer.js';
import { messageReaders } from './messages.js';
import { changedRecords, receiptId, type AddressedRecord, type FeedRecord } from './records.js';
import { requestReaders } from './requests.js';
import { stopReaders } from './stops.js';

/** What clients are sent of one decision, and the feed after it. */
export interface FeedStep {
  feed: Feed;
  announced: Announcement[];
  records: AddressedRecord[];
}

type Reader = (writer: FeedWriter, event: ConversationEvent) => void;

const READERS = { ...messageReaders, ...requestReaders, ...stopReaders } as Partial<Record<string, Reader>>;

export const EMPTY_FEED: Feed = {
  streamEpoch: '',
  sequence: 0,
  quietSequence: 0,
  importStart: 0,
  lastEntry: null,
  openings: [],
  records: [],
  usage: { inputTokens: 0, outputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0, costUsd: 0 },
};

/** Turns a decision into CHAT-01's chat events and records. It is pure, so the audit's replay folds it too. */
export function feedAfter(
  earlier: Feed,
  { before, events, through }: Transition<Conversation | null, ConversationEvent>,
  at: string,
): FeedStep {
  const states = through as [Conversation, ...Conversation[]];
  const writer = new FeedWriter(earlier, before ?? states[0], at);
  events.forEach((event, index) => {
    [writer.before, writer.conversation] = [writer.conversation, states[index] as Conversation];
    READERS[event.type]?.(writer, event);
  });
  const { feed, announced, conversation } = writer;
  if (events.every(isStreamedText)) return { feed, announced, records: [] };
  const records = changedRecords(
    { conversation: before, records: earlier.records },
    { conversation, records: feed.records },
  );
  return { feed: { ...feed, records: stillOpen(feed.records, conversation) }, announced, records };
}

function stillOpen(records: FeedRecord[], { binding }: Conversation): FeedRecord[] {
  const isOpen = (record: FeedRecord): boolean => {
    if (record.kind === 'request') return isOpen(byId(records, receiptId(record.id)));
    if (record.kind === 'receipt') return record.state === 'admitted' || isUnderWay(record.state);
    if (record.kind === 'stop') return record.id === binding.stop;
    return 'stop' in record ? record.stop === binding.stop : record.state === 'pending';
  };
  return records.filter(isOpen);
}
