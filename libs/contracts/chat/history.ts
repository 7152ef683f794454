import { Type, type Static } from '@sinclair/typebox';
import { MAX_PAGE_ITEMS } from '../page-size.js';
import {
  closed,
  Digest,
  Id,
  integer,
  list,
  MAX_BLOCKS,
  nullable,
  oneOf,
  OptionalId,
  record,
  taggedBy,
  Target,
  Text,
  Time,
  when,
} from './primitives.js';

const placement = { block: integer(0), fragment: integer(0), lastFragment: Type.Boolean() };
const Visibility = oneOf('permitted-visible', 'unavailable');
const isHidden = { visibility: { const: 'unavailable' } };

export const ContentBlock = taggedBy('type', [
  closed({ type: Type.Literal('text'), text: Text, ...placement }),
  closed(
    { type: Type.Literal('thinking'), text: Text, visibility: Visibility, ...placement },
    { allOf: [when(isHidden, { text: { const: '' } })] },
  ),
  closed({ type: Type.Literal('tool-call'), call: Id, name: Id, argumentsText: Text, ...placement }),
  closed({ type: Type.Literal('tool-result'), call: Id, text: Text, isError: Type.Boolean(), ...placement }),
  closed({ type: Type.Literal('attachment'), attachment: Id, ...placement }),
  closed({ type: Type.Literal('compaction'), summary: Text, nativeEntry: Id, ...placement }),
]);
export type ContentBlock = Static<typeof ContentBlock>;

export const MessageRole = oneOf('user', 'assistant', 'tool', 'compaction', 'notice');
export type MessageRole = Static<typeof MessageRole>;

export const Entry = record('entry', 'One part of a finished message.', {
  id: Id,
  conversation: Id,
  branch: Id,
  parent: OptionalId,
  execution: Id,
  nativeEntry: Id,
  role: MessageRole,
  request: OptionalId,
  content: list(ContentBlock, MAX_BLOCKS),
  part: integer(0),
  lastPart: Type.Boolean(),
  createdAt: Time,
  message: Id,
});
export type Entry = Static<typeof Entry>;

const MESSAGE_EVENTS = [
  'message-start',
  'text-delta',
  'thinking-delta',
  'tool-start',
  'tool-update',
  'tool-end',
  'message-end',
] as const;
const CONTROL_EVENTS = [
  'queue-changed',
  'approval-pending',
  'approval-resolved',
  'control-transferred',
  'run-settled',
  'disconnected',
  'reconciled',
  'stopping',
  'stopped',
  'uncertain',
] as const;

export const ChatEvent = record(
  'event',
  'One step of a conversation, numbered without gaps from 1.',
  {
    id: Id,
    target: Target,
    sequence: integer(1),
    streamEpoch: Id,
    request: OptionalId,
    entry: OptionalId,
    type: oneOf(...MESSAGE_EVENTS, ...CONTROL_EVENTS),
    contentIndex: nullable(integer(0, MAX_BLOCKS - 1)),
    updateMode: oneOf('append', 'replace', 'none'),
    content: list(ContentBlock, MAX_BLOCKS),
    visibility: Visibility,
    createdAt: Time,
    stop: OptionalId,
    message: OptionalId,
    part: nullable(integer(0)),
    lastPart: nullable(Type.Boolean()),
    role: nullable(MessageRole),
  },
  [
    when(isHidden, { content: { maxItems: 0 } }),
    when({ type: { enum: MESSAGE_EVENTS } }, { message: Id, role: MessageRole }),
    when(
      { type: { const: 'message-end' } },
      { part: integer(0), lastPart: Type.Boolean(), entry: Id, updateMode: { const: 'replace' } },
    ),
  ],
);
export type ChatEvent = Static<typeof ChatEvent>;

export const Cursor = record('cursor', 'What a cursor id stands for. It grants nothing.', {
  id: Id,
  conversation: Id,
  branch: Id,
  snapshotDigest: Digest,
  sourceEpoch: Id,
  lastEntry: OptionalId,
  expiresAt: Time,
  actor: Id,
  purpose: oneOf('history', 'drafts'),
});
export type Cursor = Static<typeof Cursor>;

export const Page = record('page', 'Entries of one snapshot, oldest first. Its cursor leads to older ones.', {
  conversation: Id,
  branch: Id,
  snapshotDigest: Digest,
  sourceEpoch: Id,
  entries: list(Entry, MAX_PAGE_ITEMS),
  nextCursor: OptionalId,
  hasMore: Type.Boolean(),
  readOnly: Type.Boolean(),
  streamEpoch: Id,
  throughSequence: integer(0),
});
export type Page = Static<typeof Page>;
