import { plainLines } from '../../../contracts/executions/text.js';
import {
  fieldsOf,
  messagesOf,
  notices,
  plainText,
  SILENT,
  stringOf,
  unknownRow,
  type Fields,
  type NativeMessage,
  type NativeRow,
  type RowMeaning,
  type RowReader,
  type Warn,
} from '../history-format.js';
import { claudeReply, claudeText, shownAs } from './shown-text.js';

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

export class ClaudeRows implements RowReader {
  constructor(
    private readonly isSubagentFile: boolean,
    /** The nearest row that is in the copy, at or above the one named. */
    private readonly copiedAt: (id: string) => string | undefined,
  ) {}

  read(fields: Fields, warn: Warn): NativeRow {
    const { type, uuid, timestamp, parentUuid, agentId } = fields;
    const { bearing, messages, shown, reply, title, copy } = this.meaningOf(fields, warn);
    const isBoundary = fields.subtype === 'compact_boundary';
    const isInline = fields.isSidechain === true && !this.isSubagentFile;
    return {
      bearing,
      messages,
      shown,
      reply,
      title,
      id: stringOf(uuid),
      // A boundary has no parent, which is how Claude Code forgets. The history above it is still ours.
      parent: isBoundary
        ? stringOf(fields.logicalParentUuid)
        : parentUuid === null
          ? null
          : stringOf(parentUuid),
      subagent: isInline ? (stringOf(agentId) ?? '') : undefined,
      time: timestamp,
      copy: copy && { type, uuid, timestamp, ...copy },
    };
  }

  private meaningOf(fields: Fields, warn: Warn): RowMeaning {
    switch (fields.type) {
      case 'user':
      case 'assistant':
        return messageMeaning(fields, warn);
      case 'system':
        return this.systemMeaning(fields, warn);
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

  private systemMeaning({ subtype, content, level, error, compactMetadata }: Fields, warn: Warn): RowMeaning {
    if (subtype === 'compact_boundary') {
      const copy = { subtype, content, level, compactMetadata: this.amongCopied(fieldsOf(compactMetadata)) };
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
  private amongCopied({ trigger, preTokens, preservedSegment, preservedMessages }: Fields): Fields {
    const segment = fieldsOf(preservedSegment);
    const { anchorUuid, uuids } = fieldsOf(preservedMessages);
    const kept = [uuids].flat().filter((id) => typeof id === 'string' && this.copiedAt(id) === id);
    const [headUuid, tailUuid] = [segment.headUuid, segment.tailUuid].map((id) => this.copiedAt(String(id)));
    return {
      trigger,
      preTokens,
      ...(headUuid &&
        tailUuid && { preservedSegment: { anchorUuid: segment.anchorUuid, headUuid, tailUuid } }),
      ...(kept.length > 0 && { preservedMessages: { anchorUuid, uuids: kept } }),
    };
  }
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
    return {
      bearing: 'turn',
      messages,
      shown: shownAs(messages, type, claudeReply),
      copy,
      reply: stringOf(id),
    };
  }
  if (isCompactSummary === true) {
    const block = { type: 'compaction', summary: plainText(content), nativeEntry: '' } as const;
    return { bearing: 'follower', messages: [{ role: 'compaction', blocks: [block] }], copy };
  }
  const messages = messagesOf(isMeta === true ? 'notice' : 'user', content, warn);
  const shown = shownInput(messages, fields);
  if (messages.some(({ role }) => role === 'tool')) return { bearing: 'follower', messages, shown, copy };
  return {
    bearing: isMeta === true || NO_PROMPT.test(plainText(content)) ? 'aside' : 'turn',
    messages,
    shown,
    copy,
  };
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
