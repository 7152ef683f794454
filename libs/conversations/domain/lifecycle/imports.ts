import { inKeyOrder, sha256 } from '../../../contracts/digest.js';
import {
  GZIPPED,
  type ImportBatch,
  type ImportProgress,
  type ImportSource,
  type RowsRead,
} from '../../../contracts/imports.js';
import { CAPABILITIES, DecklogError, type Attachment, type Isolation } from '../../../contracts/index.js';
import { IMPORTED } from '../../../contracts/read-only.js';
import type { CommandContext } from '../../../event-sourcing/index.js';
import type { Placement } from '../../../hosts/index.js';
import { lastingGrant, noSuchConversation } from '../access/grants.js';
import { addUpload } from '../prompts/uploads.js';
import { startingBudget } from '../runs/budget.js';
import { reservation, scopeOf } from '../runs/runs.js';
import type { Conversation, Evolvers, ImportState } from '../state/conversation.js';
import type { ConversationEvent, ImportEvent } from '../state/events.js';
import type { FileDescription, RunPolicy } from '../state/shapes.js';

/** An import has no engine, seat or earlier history to take a digest of. */
const NOTHING = sha256('');
const NO_ROWS = { rows: 0, digest: NOTHING };

interface NewImport {
  id: string;
  creator: string;
  source: ImportSource;
  parent: string | null;
}

interface Continuation {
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
    lastingGrant(`${context.id}.grant`, { actor: creator, capabilities: [...CAPABILITIES] }),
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
  const scope = scopeOf(placement, conversation.id);
  const lineage = { snapshotDigest: history.digest, request: null, resumes: context.id, isolation };
  const lastEntry = importedEntryId(epoch, lastPlace, 'last');
  return [
    { type: 'import-continued', scope, isolation, branch, lastEntry, history },
    { type: 'run-reserved', reservation: reservation(placement, context, lineage) },
    ...startingBudget(placement.seat),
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
  const { history, ...progress } = requireImport(conversation);
  return { conversation: conversation.id, branch: conversation.binding.branch, ...progress };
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

export const importEvolvers: Evolvers<ImportEvent> = {
  'import-begun'(conversation, { startedAt, read }) {
    conversation.imported = newEpoch(1, read, conversation.title);
    conversation.binding.state = 'stopped';
    conversation.createdAt = conversation.lastActivityAt = startedAt;
  },

  'source-rewritten'(conversation, { read }) {
    const { epoch, title } = requireImport(conversation);
    conversation.imported = newEpoch(epoch + 1, read, title);
    // A new binding tells whoever is attached that what they have is out of date.
    Object.assign(conversation.binding, { id: `${conversation.id}.import-${epoch + 1}`, branch: 'main' });
    conversation.hasHistory = false;
  },

  'entries-imported'(conversation, { entries, files, read, branch, title }, at) {
    const imported = requireImport(conversation);
    for (const file of files) {
      const stored = {
        id: file.digest,
        privateBlobRef: importBlob(conversation.id, file.digest),
        receivedBytes: file.size,
      };
      addUpload(conversation, { ...file, ...stored, actor: conversation.creator, state: 'sent' }, at);
    }
    conversation.hasHistory ||= entries.length > 0;
    conversation.lastActivityAt = entries.at(-1)?.createdAt ?? conversation.lastActivityAt;
    if (conversation.title === imported.title) conversation.title = title;
    Object.assign(imported, { entries: imported.entries + entries.length, read, title });
    conversation.binding.branch = branch;
  },

  'native-rows-copied'(conversation, { rows }) {
    const imported = requireImport(conversation);
    imported.copied = { rows, entries: imported.entries };
  },

  'import-continued'(conversation, { scope, isolation, branch, history }) {
    conversation.isolation = isolation;
    Object.assign(requireImport(conversation), { continued: true, history });
    conversation.nativeHistory = 'settled';
    Object.assign(conversation.binding, { scope, branch });
    for (const grant of conversation.grants) grant.scope = scope;
    conversation.hasHistory = true;
  },
};

/** Named by its content, so that an upload which starts over writes the same bytes. */
export function importBlob(conversation: string, name: string): string {
  return `${conversation}.${name}`;
}

/** The id of a message's last entry follows from its place alone, which is all that a later entry knows of it. */
export function importedEntryId(epoch: number, place: number, part: number | 'last'): string {
  return `${importedMessageId(epoch, place)}.${part}`;
}

export function importedMessageId(epoch: number, place: number): string {
  return `import-${epoch}-${place}`;
}

function newEpoch(epoch: number, read: RowsRead, title: string): ImportState {
  return { epoch, entries: 0, read, copied: { rows: 0, entries: 0 }, continued: false, title };
}
