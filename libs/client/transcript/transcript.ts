import type { ChatEvent, Page } from '../../contracts/index.js';
import { openMessage, withDelta, withPart, type Message } from './message.js';

export interface Transcript {
  /** Finished messages in the order they ended, as in a page, and then those still streaming. */
  messages: readonly Message[];
  /** Null until the first page has come. */
  streamEpoch: string | null;
  /** Null until the first page has come. Only an import has more than one. */
  branch: string | null;
  /** The last event that the messages include. */
  sequence: number;
  /** Null when the first message of the conversation is here. */
  olderCursor: string | null;
}

export const emptyTranscript: Transcript = {
  messages: [],
  streamEpoch: null,
  branch: null,
  sequence: 0,
  olderCursor: null,
};

export function transcriptOf(page: Page): Transcript {
  const { streamEpoch, branch, throughSequence } = page;
  return withOlderPage({ ...emptyTranscript, streamEpoch, branch, sequence: throughSequence }, page);
}

export function withOlderPage(transcript: Transcript, page: Page): Transcript {
  const known = new Map(transcript.messages.map((message) => [message.id, message]));
  const older = new Map<string, Message>();
  for (const entry of page.entries) {
    const { message: id, role, request, createdAt } = entry;
    const message = older.get(id) ?? known.get(id) ?? openMessage({ id, role, request, createdAt });
    older.set(id, withPart(message, entry));
  }
  const newer = transcript.messages.filter((message) => !older.has(message.id));
  return { ...transcript, messages: [...older.values(), ...newer], olderCursor: page.nextCursor };
}

/** An event that the transcript already includes changes nothing. */
export function withEvent(transcript: Transcript, event: ChatEvent): Transcript {
  if (event.sequence <= transcript.sequence) return transcript;
  const { branch, messages } = transcript;
  const isElsewhere = branch !== null && branch !== event.target.branch;
  return {
    ...transcript,
    sequence: event.sequence,
    messages: isElsewhere ? messages : messagesAfter(messages, event),
  };
}

function messagesAfter(messages: readonly Message[], event: ChatEvent): readonly Message[] {
  const { message: id, role, request, createdAt } = event;
  if (id === null || role === null) return messages;
  const index = messages.findLastIndex((message) => message.id === id);
  const message = messages[index] ?? openMessage({ id, role, request, createdAt });

  if (event.type !== 'message-end') {
    if (message.state !== 'streaming') return messages;
    const grown = withDelta(message, event);
    return index < 0 ? [...messages, grown] : messages.with(index, grown);
  }

  const part = { part: event.part ?? 0, lastPart: event.lastPart ?? true, content: event.content };
  if (message.state !== 'streaming') return messages.with(index, withPart(message, part));
  const others = index < 0 ? messages : messages.toSpliced(index, 1);
  const endOfFinished = others.findLastIndex((other) => other.state !== 'streaming') + 1;
  return others.toSpliced(endOfFinished, 0, withPart(openMessage({ id, role, request, createdAt }), part));
}
