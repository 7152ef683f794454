import { Type, type Static } from '@sinclair/typebox';
import { ContentBlock, MessageRole } from './chat/history.js';
import {
  closed,
  Digest,
  Harness,
  Id,
  integer,
  label,
  list,
  MAX_BLOCKS,
  MAX_MESSAGE_BYTES,
  MAX_TITLE_CHARACTERS,
  OptionalId,
  Time,
} from './chat/primitives.js';
import { Isolation } from './checkouts.js';

export const MAX_BATCH_ENTRIES = 4000;
export const MAX_BATCH_FILES = 100;
export const MAX_SESSION_CHARACTERS = 300;
export const BLOB_CHUNK_BYTES = 512 * 1024;

const Title = Type.String({ maxLength: MAX_TITLE_CHARACTERS });

export const ImportSource = closed({
  harness: Harness,
  /** Tells this history from every other of its harness, wherever its file lies. */
  session: label(MAX_SESSION_CHARACTERS),
  /** For a subagent, the `session` of the history that started it. */
  parentSession: Type.Optional(label(MAX_SESSION_CHARACTERS)),
  title: Title,
  startedAt: Time,
  /** An epoch that cannot take the file as it is now. It gives way to a new one or, if continued, to a new conversation. */
  replaces: Type.Optional(integer(1)),
});
export type ImportSource = Static<typeof ImportSource>;

/** The first rows of a file, and a SHA-256 of them by which to tell a file that grew from one that was rewritten. */
export const RowsRead = closed({ rows: integer(0), digest: Digest });
export type RowsRead = Static<typeof RowsRead>;

export const ImportProgress = closed({
  conversation: Id,
  epoch: integer(1),
  entries: integer(0),
  read: RowsRead,
  /** The rows that the native copy holds, and the entries that they gave. An import goes on from here. */
  copied: closed({ rows: integer(0), entries: integer(0) }),
  /** As the last batch gave them. */
  branch: Id,
  title: Title,
  continued: Type.Boolean(),
});
export type ImportProgress = Static<typeof ImportProgress>;

export const ImportedEntry = closed({
  /** Numbers the messages of a file in rising order, with gaps. */
  place: integer(1),
  /** The place of the message before it in its thread, or 0. For the first of a branch, that is in another branch. */
  after: integer(0),
  branch: Id,
  role: MessageRole,
  nativeEntry: Id,
  createdAt: Time,
  part: integer(0),
  lastPart: Type.Boolean(),
  content: list(ContentBlock, MAX_BLOCKS),
});
export type ImportedEntry = Static<typeof ImportedEntry>;

/** An `attachment` block names it by its digest. */
export const ImportedFile = closed({
  digest: Digest,
  mimeType: Type.String({ maxLength: 100, pattern: '^[\\w.+-]+/[\\w.+-]+$' }),
});
export type ImportedFile = Static<typeof ImportedFile>;

export const ImportBatch = closed({
  epoch: integer(1),
  /** How many entries the epoch holds before these. */
  from: integer(0),
  entries: list(ImportedEntry, MAX_BATCH_ENTRIES),
  files: list(ImportedFile, MAX_BATCH_FILES),
  read: RowsRead,
  /** The digest of a gzipped blob that holds the native copy's next rows, through `read`, as `CopiedRow` lines. */
  copy: Type.Optional(Digest),
  /** The branch on which the harness itself would go on. */
  branch: Id,
  title: Title,
});
export type ImportBatch = Static<typeof ImportBatch>;

/** Marks the name of a gzipped blob, so that whatever looks for a withheld secret knows to unpack it. */
export const GZIPPED = '.gz';
export const BlobName = Type.String({ pattern: '^[a-f0-9]{64}(\\.gz)?$' });
export const BlobChunk = closed({ offset: integer(0, MAX_MESSAGE_BYTES), base64: Type.String() });
export type BlobChunk = Static<typeof BlobChunk>;

/** A row of the harness's own file, without its links and without any system prompt. */
export interface CopiedRow {
  branch: string;
  place: number;
  row: object;
  /** The tool results that are empty in `row`, since entries hold them. */
  gaps?: Gap[];
}

export interface Gap {
  /** The keys that lead to it in the row. */
  path: string[];
  /** How far its message lies before the row's `place`. */
  back: number;
}

export const Branch = closed({
  id: Id,
  /** The branch that it leaves, whose earlier entries its pages include. */
  parent: OptionalId,
  /** The start of its first message. */
  title: Title,
  /** Its own, without those that it shares with its parent. */
  entries: integer(0),
  lastActivityAt: Time,
});
export type Branch = Static<typeof Branch>;

const Relative = closed({ conversation: Id, title: Title });

export const ImportOutline = closed({
  sourceEpoch: Id,
  continued: Type.Boolean(),
  branches: Type.Array(Branch),
  parent: Type.Union([Relative, Type.Null()]),
  subagents: Type.Array(Relative),
});
export type ImportOutline = Static<typeof ImportOutline>;

export const ContinueRequest = closed({
  seat: Id,
  workspace: Id,
  branch: Type.Optional(Id),
  isolation: Type.Optional(Isolation),
});
export type ContinueRequest = Static<typeof ContinueRequest>;
