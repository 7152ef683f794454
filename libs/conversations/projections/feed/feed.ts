import type { ChatEvent, Entry, MessageRole } from '../../../contracts/index.js';
import { targetOf, type Conversation } from '../../domain/state/conversation.js';

export interface StreamedBlock {
  block: number;
  kind: 'text' | 'thinking';
  text: string;
}

export interface OpenMessage {
  id: string;
  role: MessageRole;
  request: string | null;
  /** The tool call whose result this is. */
  call: string | null;
  /** The sequence of the event that opened it. */
  openedAt: number;
  streamed: StreamedBlock[];
  endedParts: number;
}

export interface Transcript {
  streamEpoch: string;
  sequence: number;
  /** The last sequence at which no message was open. A page goes this far. */
  quietSequence: number;
  lastEntry: string | null;
  open: OpenMessage[];
}

/** What an entry has that its `message-end` event has not. */
export type EntryLinks = Pick<Entry, 'parent' | 'nativeEntry'>;

export interface Announcement {
  event: ChatEvent;
  links: EntryLinks | null;
}

/**
 * Adds the conversation's next event and returns its id. Clients keep sequences, so which events announce,
 * and how often, is part of the stored format.
 */
export function announce(
  conversation: Conversation,
  type: ChatEvent['type'],
  at: string,
  fields: Partial<ChatEvent>,
  links: EntryLinks | null = null,
): string {
  const { transcript } = conversation;
  transcript.sequence += 1;
  if (transcript.open.length === 0) transcript.quietSequence = transcript.sequence;
  conversation.lastActivityAt = at;
  const event = newEvent(transcript, targetOf(conversation), type, at, fields);
  conversation.announced.push({ event, links });
  return event.id;
}

export function newEvent(
  { streamEpoch, sequence }: Pick<Transcript, 'streamEpoch' | 'sequence'>,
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
