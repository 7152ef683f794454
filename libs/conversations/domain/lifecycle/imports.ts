import { current } from 'immer';
import { inKeyOrder, sha256 } from '../../../contracts/digest.js';
import {
  GZIPPED,
  type ImportBatch,
  type ImportedEntry,
  type ImportProgress,
  type ImportSource,
  type RowsRead,
} from '../../../contracts/imports.js';
import {
  CAPABILITIES,
  DecklogError,
  type Attachment,
  type ChatEvent,
  type Isolation,
  type Scope,
} from '../../../contracts/index.js';
import { IMPORTED } from '../../../contracts/read-only.js';
import type { CommandContext } from '../../../event-sourcing/index.js';
import { announce } from '../../projections/feed/feed.js';
import { NEVER, noSuchConversation } from '../access/grants.js';
import type { FileDescription } from '../prompts/uploads.js';
import { reservation, type Placement } from '../runs/runs.js';
import type { Conversation, Evolvers } from '../state/conversation.js';
import type { ConversationEvent } from '../state/events.js';
import type { RunPolicy } from '../turns/policy.js';

/** An import has no engine, seat or earlier history to take a digest of. */
const NOTHING = sha256('');
const NO_ROWS = { rows: 0, digest: NOTHING };

interface NewImport {
  id: string;
  creator: string;
  source: ImportSource;
  parent: string | null;
}

export interface Continuation {
  placement: Placement;
  isolation: Isolation;
  /** The import as it stood when `history` was taken from it. */
  taken: ImportProgress;
  branch: string;
  /** The place of the branch's last message. */
  lastPlace: number;
  history: Attachment;
}

/** The contract gives every conversation a binding, so an import has one that is stopped from the start. */
export function beginImport(
  { id, creator, source, parent }: NewImport,
  context: CommandContext,
): ConversationEvent[] {
  const { harness, title, startedAt } = source;
  const binding = {
    id: `${context.id}.binding`,
    execution: `${context.id}.execution`,
    cohortRef: IMPORTED,
    nativeSession: id,
    harness,
    engineDigest: NOTHING,
    configDigest: NOTHING,
    policyRevision: IMPORTED,
    sourceRootRef: IMPORTED,
    snapshotDigest: NOTHING,
  };
  const policy: RunPolicy = { mode: 'ask', modes: ['ask'], rules: IMPORTED, chosen: false };
  const run = {
    incarnation: IMPORTED,
    resume: false,
    request: null,
    idleStopSeconds: null,
    worktreeSeconds: 0,
    policy,
  };
  const capabilities = [...CAPABILITIES];
  return [
    {
      type: 'conversation-created',
      scope: { host: IMPORTED, seat: harness, project: IMPORTED, workspace: IMPORTED, conversation: id },
      creator,
      title,
      streamEpoch: `${context.id}.epoch`,
      reservation: { binding, run },
    },
    { type: 'import-begun', startedAt, parent, read: NO_ROWS },
    { type: 'grant-issued', grant: `${context.id}.grant`, actor: creator, capabilities, expiresAt: NEVER },
  ];
}

export function replaceEpoch(conversation: Conversation, epoch: number): ConversationEvent[] {
  return requireOpenImport(conversation).epoch === epoch ? [{ type: 'source-rewritten', read: NO_ROWS }] : [];
}

export function importBatch(
  conversation: Conversation,
  batch: ImportBatch,
  files: FileDescription[],
): ConversationEvent[] {
  const { epoch, from, entries, read, copy, branch, title } = batch;
  const imported = requireOpenImport(conversation);
  const isCopiedAlready = copy !== undefined && read.rows <= imported.copied.rows;
  if (epoch !== imported.epoch || from !== imported.entries || isCopiedAlready) throw overtaken();
  const events: ConversationEvent[] = [
    inKeyOrder({ type: 'entries-imported', entries, files, read, branch, title }),
  ];
  if (copy !== undefined)
    events.push({
      type: 'native-rows-copied',
      blob: importBlob(conversation.id, copy + GZIPPED),
      rows: read.rows,
    });
  return events;
}

export function continueImport(
  conversation: Conversation,
  continuation: Continuation,
  context: CommandContext,
): ConversationEvent[] {
  const { placement, isolation, taken, branch, lastPlace, history } = continuation;
  const { epoch, entries } = requireContinuable(conversation, placement);
  if (epoch !== taken.epoch || entries !== taken.entries) throw overtaken();
  const { host, seat, workspace } = placement;
  const scope = {
    host,
    seat: seat.id,
    project: workspace.id,
    workspace: workspace.id,
    conversation: conversation.id,
  };
  const lineage = { snapshotDigest: history.digest, request: null, resumes: context.id, isolation };
  const lastEntry = importedEntryId(epoch, lastPlace, 'last');
  return [
    { type: 'import-continued', scope, isolation, branch, lastEntry, history },
    { type: 'run-reserved', reservation: reservation(placement, context, lineage) },
  ];
}

export function requireContinuable(conversation: Conversation, { seat }: Placement): ImportState {
  const imported = requireOpenImport(conversation);
  const { harness } = conversation.binding;
  if (conversation.archived)
    throw new DecklogError('refused', 'The conversation is archived.', 'Restore it first.');
  if (seat.harness !== harness) {
    const problem = `This history is of ${harness}, and the seat ${seat.id} runs ${seat.harness}.`;
    throw new DecklogError('refused', problem, `Choose a seat that runs ${harness}.`);
  }
  if (imported.entries === 0 || imported.copied.entries !== imported.entries)
    throw new DecklogError(
      'refused',
      'The import has not finished.',
      'Run "decklog import" on its file again.',
    );
  return imported;
}

/** Only whoever imported a file adds to it: to anyone else, there is no such import. */
export function requireOwnImport(conversation: Conversation | undefined, actor: string): Conversation {
  if (conversation?.creator !== actor) throw noSuchConversation();
  requireOpenImport(conversation);
  return conversation;
}

export function importProgress(conversation: Conversation): ImportProgress {
  const { epoch, entries, read, copied, title, continued } = requireImport(conversation);
  return {
    conversation: conversation.id,
    epoch,
    entries,
    read,
    copied,
    branch: conversation.binding.branch,
    title,
    continued,
  };
}

export function requireImport({ imported }: Conversation): ImportState {
  if (!imported) throw new DecklogError('not_found', 'The conversation was not imported.');
  return imported;
}

function requireOpenImport(conversation: Conversation): ImportState {
  const imported = requireImport(conversation);
  if (imported.continued)
    throw new DecklogError('conflict', 'The conversation has been continued, and is live.');
  return imported;
}

function overtaken(): DecklogError {
  return new DecklogError(
    'conflict',
    'Another import of the same history is under way.',
    'Try again once it has ended.',
  );
}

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
