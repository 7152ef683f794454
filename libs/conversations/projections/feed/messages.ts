import {
  MAX_BLOCKS,
  type ChatEvent,
  type ContentBlock,
  type MessageRole,
  type Usage,
  type WholeBlock,
} from '../../../contracts/index.js';
import { importedEntryId, requireImport } from '../../domain/lifecycle/imports.js';
import { byId, targetOf } from '../../domain/state/queries.js';
import { resolveQuotation, wholeBlockOf } from '../../domain/turns/messages.js';
import { FeedWriter, importedEventFields, type FeedReaders } from './feed-writer.js';

export const messageReaders: FeedReaders = {
  'message-started'(writer, { message, role }) {
    writer.announce('message-start', open(writer, message, role));
  },
  'text-streamed'(writer, event) {
    announceDelta(
      writer,
      `${event.kind}-delta`,
      event.message,
      update(wholeBlockOf(event), event.block, 'append'),
    );
  },
  'tool-started'(writer, { message, call, name }) {
    const begun = update({ type: 'tool-call', call, name, argumentsText: '' }, 0, 'none');
    writer.announce('tool-start', { ...open(writer, message, 'tool'), ...begun });
  },
  'tool-output-streamed'(writer, { message, call, text, mode }) {
    announceDelta(
      writer,
      'tool-update',
      message,
      update({ type: 'tool-result', call, text, isError: false }, 0, mode),
    );
  },
  'tool-ended'(writer, { message }) {
    const { role, request } = byId(writer.feed.openings, message);
    writer.announce('tool-end', { message, role, request });
  },
  'message-ended'(writer, { message, nativeEntry, content: stored, lastPart }) {
    const { feed, before } = writer;
    const { role, request } = byId(feed.openings, message);
    const content = stored.map((block) => resolveQuotation(before, message, block));
    const part = byId(before.openMessages, message).endedParts;
    const entry = `${message}.${part}`;
    const links = { parent: feed.lastEntry, nativeEntry };
    feed.lastEntry = entry;
    if (lastPart) feed.openings = feed.openings.filter(({ id }) => id !== message);
    writer.announce(
      'message-end',
      { message, role, request, entry, part, lastPart, updateMode: 'replace', content },
      links,
    );
  },

  'entries-imported'(writer, { entries }) {
    const { epoch } = requireImport(writer.conversation);
    const target = targetOf(writer.conversation);
    for (const imported of entries) {
      const { place, after, branch, nativeEntry, createdAt, part } = imported;
      const fields = Object.assign(importedEventFields(epoch, imported), {
        createdAt,
        target: { ...target, branch },
      });
      const before = after === 0 ? null : importedEntryId(epoch, after, 'last');
      const parent = part === 0 ? before : importedEntryId(epoch, place, part - 1);
      writer.feed.lastEntry = fields.entry;
      writer.announce('message-end', fields, { parent, nativeEntry });
    }
  },
  'source-rewritten': ({ feed }) => Object.assign(feed, { importStart: feed.sequence, lastEntry: null }),
  'import-continued': ({ feed }, { lastEntry }) => Object.assign(feed, { lastEntry }),
  'conversation-created': ({ feed }, { streamEpoch }) => Object.assign(feed, { streamEpoch }),
  'history-lost': ({ feed }, { streamEpoch }) => Object.assign(feed, { streamEpoch }),
  'usage-measured'({ feed }, { usage }) {
    feed.usage = { ...feed.usage };
    for (const measure of Object.keys(feed.usage) as (keyof Usage)[]) feed.usage[measure] += usage[measure];
  },
};

function open(
  { feed, runningRequest: request }: FeedWriter,
  id: string,
  role: MessageRole,
): Partial<ChatEvent> {
  feed.openings = [...feed.openings, { id, role, request, sequence: feed.sequence + 1 }];
  return { message: id, role, request };
}

function announceDelta(
  writer: FeedWriter,
  type: ChatEvent['type'],
  message: string,
  delta: Partial<ChatEvent>,
): void {
  const { role, request } = byId(writer.feed.openings, message);
  writer.announce(type, Object.assign(delta, { message, role, request }));
}

export function update(
  delta: WholeBlock,
  block: number,
  updateMode: ChatEvent['updateMode'],
): Partial<ChatEvent> {
  const content: ContentBlock[] = [{ block, fragment: 0, lastFragment: false, ...delta }];
  return { content, updateMode, contentIndex: block < MAX_BLOCKS ? block : null };
}
