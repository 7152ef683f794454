import { inKeyOrder, sha256 } from '../../../contracts/digest.js';
import {
  GZIPPED,
  type ImportBatch,
  type ImportProgress,
  type ImportSource,
} from '../../../contracts/imports.js';
import { CAPABILITIES, DecklogError, type Attachment, type Isolation } from '../../../contracts/index.js';
import { IMPORTED } from '../../../contracts/read-only.js';
import type { CommandContext } from '../../../event-sourcing/index.js';
import type { Conversation } from '../conversation.js';
import type { ConversationEvent } from '../events.js';
import { NEVER, noSuchConversation } from '../grants/grants.js';
import type { RunPolicy } from '../policy/policy-events.js';
import { reservation, type Placement } from '../runs/reservation.js';
import type { FileDescription } from '../uploads/upload-events.js';
import { importBlob, importedEntryId, type ImportState } from './import-events.js';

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
