import { homedir } from 'node:os';
import { join } from 'node:path';
import { plainLines } from '../../../contracts/executions/text.js';
import { isUuid } from '../../ids.js';
import {
  compaction,
  fieldsOf,
  fittingSession,
  messagesOf,
  notices,
  plainText,
  shownAs,
  SILENT,
  stringOf,
  unknownRow,
  type Fields,
  type HistoryFormat,
  type NativeMessage,
  type NativeRow,
  type RowMeaning,
  type Warn,
} from '../history-format.js';
import { claudeReply, claudeText } from './shown-text.js';

/** State that Claude Code keeps for itself. The `api-request` rows hold whole requests, system prompt and all. */
const BOOKKEEPING = new Set(
  `agent-color agent-name agent-setting api-request api-request-blob api-request-route api-request-shape atis-latch
   attribution-snapshot bridge-session call-started content-replacement cost-state declined-call ended-by-model
   file-history-delta file-history-snapshot history-suppression last-prompt memory-mode mode permission-mode pr-link
   progress queue-operation relocated summary tag tools-used worktree-state`.split(/\s+/),
);
/** The kinds of `system` row that Claude Code shows. The oldest have no subtype. */
const SHOWN = new Set([undefined, 'informational', 'local_command', 'away_summary', 'bridge_status']);
const UNSHOWN = new Set([
  'init',
  'stop_hook_summary',
  'turn_duration',
  'microcompact_boundary',
  'api_metrics',
]);
/** Claude Code files these under `user`, though they ask the model nothing. */
const NO_PROMPT = /^\s*(<(command-|local-command-|bash-)|\[Request interrupted)/;

/** Rows that are meant for the model alone are not shown, unless they are word from one of these. */
const SENDERS = new Set<unknown>(['channel', 'peer', 'observer', 'coordinator', 'task-notification']);
/** These say nothing of who wrote a row. */
const UNKNOWN_ORIGINS = new Set<unknown>(['unclassified', 'voice-call']);

/** The name of the folder in which a run's sessions lie. */
export const PROJECT = 'workspace';

type CopiedAt = (id: string) => string | undefined;

export const history: HistoryFormat = {
  usualFolder: (env) => join(env.CLAUDE_CONFIG_DIR?.trim() || join(homedir(), '.claude'), 'projects'),
  childrenFolder: (stem) => join(stem, 'subagents'),
  sessionFile: (nativeSession) => join(PROJECT, `${nativeSession}.jsonl`),
  isStart: (row) => row.parentUuid === null,
  isMark: (row) => ['sessionId', 'leafUuid', 'messageId'].some((key) => key in row),
  isMessage: ({ type, uuid, sessionId }) =>
    (type === 'user' || type === 'assistant') && !!(uuid ?? sessionId),
  reader: (isSubagent, copiedAt) => (fields, warn) =>
    readRow(fields, meaningOf(fields, copiedAt, warn), isSubagent),

  isRow(row, textBefore) {
    // A progress row quotes a subagent's message, which looks like a row but names no parent.
    if (textBefore.endsWith('"message":') && 'uuid' in row && !('parentUuid' in row)) return false;
    return 'timestamp' in row || 'uuid' in row || this.isMark(row);
  },

  /** A session that was resumed or forked can begin with rows of the old one, so the file's name comes first. */
  identify(name, { sessionId, isSidechain, agentId }) {
    if (isUuid(name)) return { session: name };
    const session = fittingSession(stringOf(sessionId) ?? name);
    if (isSidechain !== true) return { session };
    return { session: fittingSession(`${session}/${stringOf(agentId) ?? name}`), parentSession: session };
  },

  adoption: {
    types: ['user', 'assistant', 'system', 'attachment'],
    idKey: 'uuid',
    link(row, previous, { cwd, nativeSession }) {
      const parentUuid = row.subtype === 'compact_boundary' ? null : previous;
      return { parentUuid, isSidechain: false, ...row, cwd, sessionId: nativeSession };
    },
  },
};

function readRow(
  fields: Fields,
  { bearing, messages, shown, reply, title, copy }: RowMeaning,
  isSubagentFile: boolean,
): NativeRow {
  const { type, uuid, timestamp, parentUuid, agentId } = fields;
  const isBoundary = fields.subtype === 'compact_boundary';
  const isInline = fields.isSidechain === true && !isSubagentFile;
  const named = parentUuid === null ? null : stringOf(parentUuid);
  return {
    bearing,
    messages,
    shown,
    reply,
    title,
    id: stringOf(uuid),
    // A boundary has no parent, which is how Claude Code forgets. The history above it is still ours.
    parent: isBoundary ? stringOf(fields.logicalParentUuid) : named,
    subagent: isInline ? (stringOf(agentId) ?? '') : undefined,
    time: timestamp,
    copy: copy && { type, uuid, timestamp, ...copy },
  };
}

function meaningOf(fields: Fields, copiedAt: CopiedAt, warn: Warn): RowMeaning {
  switch (fields.type) {
    case 'user':
    case 'assistant':
      return messageMeaning(fields, warn);
    case 'system':
      return systemMeaning(fields, copiedAt, warn);
    case 'attachment': {
      // The other kinds are what Claude Code adds to its own prompt.
      const attachment = fieldsOf(fields.attachment);
      if (attachment.type !== 'queued_command') return SILENT;
      const messages = messagesOf('user', attachment.prompt, warn);
      return { bearing: 'aside', messages, shown: shownInput(messages, attachment), copy: { attachment } };
    }
    case 'custom-title':
    case 'ai-title':
      return { ...SILENT, title: stringOf(fields.customTitle ?? fields.aiTitle) };
    default:
      return BOOKKEEPING.has(fields.type as string) ? SILENT : unknownRow('type', fields.type, warn);
  }
}

function systemMeaning(fields: Fields, copiedAt: CopiedAt, warn: Warn): RowMeaning {
  const { subtype, content, level, error, compactMetadata } = fields;
  if (subtype === 'compact_boundary') {
    const copy = {
      subtype,
      content,
      level,
      compactMetadata: amongCopied(fieldsOf(compactMetadata), copiedAt),
    };
    return { bearing: 'turn', messages: notices(stringOf(content) ?? 'Conversation compacted'), copy };
  }
  if (UNSHOWN.has(subtype as string)) return SILENT;
  if (subtype !== 'api_error' && !SHOWN.has(subtype as string)) return unknownRow('subtype', subtype, warn);
  const text = stringOf(content ?? fieldsOf(error).formatted ?? fieldsOf(error).message);
  if (text === undefined) return SILENT;
  const copy = { subtype: subtype === 'local_command' ? subtype : 'informational', content: text, level };
  const shown = subtype === 'local_command' ? claudeText(text, undefined) : undefined;
  return { bearing: 'follower', messages: notices(plainLines(text)), shown, copy };
}

/** A compaction names the rows that it keeps word for word, and some of those are not copied. */
function amongCopied(metadata: Fields, copiedAt: CopiedAt): Fields {
  const { trigger, preTokens, preservedSegment, preservedMessages } = metadata;
  const segment = fieldsOf(preservedSegment);
  const { anchorUuid, uuids } = fieldsOf(preservedMessages);
  const kept = [uuids].flat().filter((id) => typeof id === 'string' && copiedAt(id) === id);
  const [headUuid, tailUuid] = [segment.headUuid, segment.tailUuid].map((id) => copiedAt(String(id)));
  return {
    trigger,
    preTokens,
    ...(headUuid && tailUuid && { preservedSegment: { anchorUuid: segment.anchorUuid, headUuid, tailUuid } }),
    ...(kept.length > 0 && { preservedMessages: { anchorUuid, uuids: kept } }),
  };
}

function messageMeaning(fields: Fields, warn: Warn): RowMeaning {
  const { type, isMeta, isCompactSummary, isVisibleInTranscriptOnly, isApiErrorMessage } = fields;
  const message =
    typeof fields.message === 'string' ? { role: type, content: fields.message } : fieldsOf(fields.message);
  const { content, id } = message;
  if (content === undefined || content === null) {
    warn('A message with no content was left out.');
    return SILENT;
  }
  const copy = { message, isMeta, isCompactSummary, isVisibleInTranscriptOnly, isApiErrorMessage };
  if (type === 'assistant') {
    const messages = messagesOf(isApiErrorMessage === true ? 'notice' : type, content, warn);
    const shown = shownAs(messages, type, claudeReply);
    return { bearing: 'turn', messages, shown, copy, reply: stringOf(id) };
  }
  if (isCompactSummary === true)
    return { bearing: 'follower', messages: compaction(plainText(content)), copy };
  const messages = messagesOf(isMeta === true ? 'notice' : 'user', content, warn);
  const shown = shownInput(messages, fields);
  if (messages.some(({ role }) => role === 'tool')) return { bearing: 'follower', messages, shown, copy };
  const isAside = isMeta === true || NO_PROMPT.test(plainText(content));
  return { bearing: isAside ? 'aside' : 'turn', messages, shown, copy };
}

function shownInput(
  messages: NativeMessage[],
  { isMeta, origin, commandMode }: Fields,
): NativeMessage[] | undefined {
  const kind =
    stringOf(fieldsOf(origin).kind) ?? (commandMode === 'task-notification' ? commandMode : undefined);
  if (isMeta === true && !SENDERS.has(kind)) return messages.filter(({ role }) => role === 'tool');
  const role = messages.find((message) => message.role !== 'tool')?.role ?? 'user';
  return shownAs(messages, role, (text) => claudeText(text, UNKNOWN_ORIGINS.has(kind) ? undefined : kind));
}
