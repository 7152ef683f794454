import type { ImportedEntry } from '../../../contracts/imports.js';
import { textOf, type ChatEvent, type ContentBlock, type WholeBlock } from '../../../contracts/index.js';
import { jsonOfEach } from '../../../event-log/index.js';
import type { Conversation } from '../../domain/state/conversation.js';
import type { ConversationEvent } from '../../domain/state/events.js';
import { wholeBlockOf } from '../../domain/turns/messages.js';
import { importedEventFields, newEvent } from '../feed/feed-writer.js';
import type { FeedStep } from '../feed/feed.js';
import { update } from '../feed/messages.js';

/**
 * Most events are deltas, and nearly all of a delta repeats the event that opened its message.
 * So a row holds only the rest.
 */
type ShortDelta = [
  createdAt: string,
  controllerGeneration: number,
  text: string,
  block: number,
  /** Left out for the commonest, a `text-delta`. */
  type?: ChatEvent['type'],
  updateMode?: ChatEvent['updateMode'],
];

export function shorten({ type, target, updateMode, content, createdAt }: ChatEvent): string {
  const [delta] = content as [ContentBlock];
  const short: ShortDelta = [createdAt, target.controllerGeneration, textOf(delta), delta.block];
  if (type !== 'text-delta') short.push(type, updateMode);
  return JSON.stringify(short);
}

export function restore(short: string, sequence: number, opening: ChatEvent): ChatEvent {
  const [createdAt, controllerGeneration, text, block, type = 'text-delta', updateMode = 'append'] =
    JSON.parse(short) as ShortDelta;
  const id = `${opening.streamEpoch}.${sequence}`;
  const target = { ...opening.target, controllerGeneration };
  const [begun] = opening.content;
  const delta: WholeBlock =
    type === 'tool-update' && begun?.type === 'tool-call'
      ? { type: 'tool-result', call: begun.call, text, isError: false }
      : wholeBlockOf({ kind: type === 'text-delta' ? 'text' : 'thinking', block, text });
  return { ...opening, id, target, sequence, type, createdAt, ...update(delta, block, updateMode) };
}

/**
 * Serialising is a large part of an import, so a row holds an imported entry in the bytes that the log has of it.
 * This is what the entry lacks of its event.
 */
type Setting = [streamEpoch: string, execution: string, controllerGeneration: number, importEpoch: number];

/** An upper bound on what ids and fixed fields add when an imported entry becomes an event. */
const ENVELOPE_BYTES = 512;

export interface WholeRow {
  sequence: number;
  json: string;
  /** With it, `json` is an imported entry and not an event. */
  setting: string | null;
}

/** For a decision that announces imported entries and nothing else, so that each has the index of its event. */
export function importedRows(
  { feed, announced }: FeedStep,
  { binding, imported }: Conversation,
  [event]: ConversationEvent[],
): { setting: string; entries: Buffer[] } | undefined {
  if (!imported || event?.type !== 'entries-imported' || event.entries.length !== announced.length)
    return undefined;
  const setting: Setting = [
    feed.streamEpoch,
    binding.execution,
    binding.controllerGeneration,
    imported.epoch,
  ];
  return { setting: JSON.stringify(setting), entries: jsonOfEach(event.entries) };
}

export function eventBytesIn({ json, setting }: WholeRow): number {
  return Buffer.byteLength(json) + (setting === null ? 0 : ENVELOPE_BYTES);
}

export function eventInRow(conversation: string, { sequence, json, setting }: WholeRow): ChatEvent {
  if (setting === null) return JSON.parse(json) as ChatEvent;
  const [streamEpoch, execution, controllerGeneration, importEpoch] = JSON.parse(setting) as Setting;
  const entry = JSON.parse(json) as ImportedEntry;
  const target = { conversation, branch: entry.branch, execution, controllerGeneration };
  const fields = importedEventFields(importEpoch, entry);
  return newEvent({ streamEpoch, sequence }, target, 'message-end', entry.createdAt, fields);
}
