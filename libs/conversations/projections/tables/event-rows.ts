import type { ImportedEntry } from '../../../contracts/imports.js';
import type { ChatEvent } from '../../../contracts/index.js';
import { jsonOfEach } from '../../../event-log/index.js';
import type { Conversation } from '../../domain/state/conversation.js';
import type { ConversationEvent } from '../../domain/state/events.js';
import { importedEventFields, newEvent } from '../feed/feed-writer.js';
import type { FeedStep } from '../feed/feed.js';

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
