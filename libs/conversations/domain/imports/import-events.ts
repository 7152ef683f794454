import { current } from 'immer';
import type { ImportedEntry, ImportProgress, RowsRead } from '../../../contracts/imports.js';
import type { Attachment, ChatEvent, Isolation, Scope } from '../../../contracts/index.js';
import type { Conversation, Evolvers } from '../conversation.js';
import { announce } from '../messages/transcript.js';
import type { FileDescription } from '../uploads/upload-events.js';

/** How much of a history file a conversation holds. */
export interface ImportState extends Omit<ImportProgress, 'conversation' | 'branch'> {
  /** Pages hold only the entries after this sequence. Those before it are of a file that has been rewritten. */
  epochStart: number;
  /** As the file gave it. While the conversation has another, somebody has renamed it. */
  title: string;
  /** What each run is given to start from, until one has become ready on it. */
  history?: Attachment;
}

export type ImportEvent =
  | { type: 'import-begun'; startedAt: string; parent: string | null; read: RowsRead }
  | { type: 'source-rewritten'; read: RowsRead }
  | {
      /** Many entries to an event, since a history can have millions. */
      type: 'entries-imported';
      entries: ImportedEntry[];
      /** The bytes of each are in the blob that `importBlob` names. */
      files: FileDescription[];
      read: RowsRead;
      branch: string;
      title: string;
    }
  | { type: 'native-rows-copied'; blob: string; rows: number }
  | {
      type: 'import-continued';
      scope: Scope;
      isolation: Isolation;
      branch: string;
      lastEntry: string;
      history: Attachment;
    };

export const importEvolvers: Evolvers<ImportEvent> = {
  'import-begun'(conversation, { startedAt, read }) {
    conversation.imported = newEpoch(conversation, 1, read, conversation.title);
    conversation.binding.state = 'stopped';
    conversation.createdAt = conversation.lastActivityAt = startedAt;
  },

  'source-rewritten'(conversation, { read }) {
    const { epoch, title } = importOf(conversation);
    conversation.imported = newEpoch(conversation, epoch + 1, read, title);
    // A new binding tells whoever is attached that what they have is out of date.
    Object.assign(conversation.binding, { id: `${conversation.id}.import-${epoch + 1}`, branch: 'main' });
    conversation.transcript.lastEntry = null;
  },

  'entries-imported'(conversation, { entries, files, read, branch, title }, at) {
    const imported = importOf(conversation);
    for (const file of files) addFile(conversation, file, at);
    announceEntries(conversation, imported.epoch, entries);
    if (conversation.title === imported.title) conversation.title = title;
    Object.assign(imported, { entries: imported.entries + entries.length, read, title });
    conversation.binding.branch = branch;
  },

  'native-rows-copied'(conversation, { rows }) {
    const imported = importOf(conversation);
    imported.copied = { rows, entries: imported.entries };
  },

  'import-continued'(conversation, { scope, isolation, branch, lastEntry, history }) {
    conversation.isolation = isolation;
    Object.assign(importOf(conversation), { continued: true, history });
    conversation.nativeHistory = 'settled';
    Object.assign(conversation.binding, { scope, branch });
    for (const grant of conversation.grants) grant.scope = scope;
    conversation.transcript.lastEntry = lastEntry;
  },
};

export function isReadOnlyImport({ imported }: Conversation): boolean {
  return imported?.continued === false;
}

export function sourceEpochOf({ imported, transcript }: Conversation): string {
  return imported ? `${transcript.streamEpoch}.${imported.epoch}` : transcript.streamEpoch;
}

/** Named by its content, so that an upload which starts over writes the same bytes. */
export function importBlob(conversation: string, name: string): string {
  return `${conversation}.${name}`;
}

/** The id of a message's last entry follows from its place alone, which is all that a later entry knows of it. */
export function importedEntryId(epoch: number, place: number, part: number | 'last'): string {
  return `${messageId(epoch, place)}.${part}`;
}

/** What the `message-end` event of an imported entry says of it. */
export function importedEventFields(
  epoch: number,
  { place, role, part, lastPart, content }: ImportedEntry,
): Partial<ChatEvent> & { entry: string } {
  const entry = importedEntryId(epoch, place, lastPart ? 'last' : part);
  return { message: messageId(epoch, place), role, entry, part, lastPart, updateMode: 'replace', content };
}

function messageId(epoch: number, place: number): string {
  return `import-${epoch}-${place}`;
}

function importOf({ imported }: Conversation): ImportState {
  if (!imported) throw new Error('The conversation was not imported.');
  return imported;
}

function newEpoch({ transcript }: Conversation, epoch: number, read: RowsRead, title: string): ImportState {
  const copied = { rows: 0, entries: 0 };
  return { epoch, epochStart: transcript.sequence, entries: 0, read, copied, continued: false, title };
}

/** Works on a plain copy and freezes what it adds: Immer would otherwise track, and then walk, every entry. */
function announceEntries(conversation: Conversation, epoch: number, entries: ImportedEntry[]): void {
  const before = current(conversation);
  const plain: Conversation = {
    ...before,
    binding: { ...before.binding },
    transcript: { ...before.transcript },
    announced: [...before.announced],
  };
  for (const entry of entries) announceEntry(plain, epoch, entry);
  const { transcript, announced, lastActivityAt } = plain;
  Object.assign(conversation, { transcript, lastActivityAt, announced: Object.freeze(announced) });
}

function announceEntry(conversation: Conversation, epoch: number, imported: ImportedEntry): void {
  const { place, after, branch, nativeEntry, createdAt, part } = imported;
  const fields = importedEventFields(epoch, imported);
  const before = after === 0 ? null : importedEntryId(epoch, after, 'last');
  const parent = part === 0 ? before : importedEntryId(epoch, place, part - 1);
  conversation.binding.branch = branch;
  conversation.transcript.lastEntry = fields.entry;
  announce(conversation, 'message-end', createdAt, fields, { parent, nativeEntry });
}

function addFile(conversation: Conversation, file: FileDescription, at: string): void {
  conversation.uploads.push({
    version: 2,
    kind: 'upload',
    id: file.digest,
    actor: conversation.creator,
    conversation: conversation.id,
    revision: 1,
    ...file,
    state: 'sent',
    privateBlobRef: importBlob(conversation.id, file.digest),
    recipientScope: conversation.binding.scope,
    transferAck: null,
    createdAt: at,
    receivedBytes: file.size,
  });
}
