import type { ImportedEntry } from '../../../contracts/imports.js';
import type { ChatEvent, Entry } from '../../../contracts/index.js';
import { importedEntryId, importedMessageId } from '../../domain/lifecycle/imports.js';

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
