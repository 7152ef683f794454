import { constants } from 'node:fs';
import { open, rename, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { readJsonLines } from '../../json-lines.js';
import {
  compaction,
  fieldsOf,
  fittingSession,
  messagesOf,
  notices,
  prompts,
  shownAs,
  SILENT,
  stringOf,
  toolResult,
  unknownRow,
  type Fields,
  type HistoryFormat,
  type NativeRow,
  type RowMeaning,
  type Showing,
  type Warn,
} from '../history-format.js';

const BOOKKEEPING = new Set(['thinking_level_change', 'model_change', 'usage', 'custom', 'label']);

const SKILL = /^<skill name="([^"]+)" location="[^"]+">\n[^]*?\n<\/skill>(?:\n\n([^]+))?$/;

export const SESSION_FILE = 'session.jsonl';

export const history: HistoryFormat = {
  usualFolder: (env) => join(env.PI_CODING_AGENT_DIR?.trim() || join(homedir(), '.pi', 'agent'), 'sessions'),
  sessionFile: () => SESSION_FILE,
  isStart: (row) => row.type === 'session',
  isMark: (row) => row.type === 'session',
  isMessage: ({ type, message }) =>
    type === 'message' && (stringOf(fieldsOf(message).role) ?? 'system') !== 'system',
  isRow: (row) => 'parentId' in row || ('timestamp' in row && !('uuid' in row)),
  identify: (name, _message, { id, timestamp }) => ({
    session: fittingSession(stringOf(id) ?? name),
    time: timestamp,
  }),
  reader() {
    let index = 0;
    return (fields, warn) => readRow(fields, index++, warn);
  },
  adoption: {
    types: ['message', 'compaction', 'branch_summary', 'custom', 'custom_message', 'context_edit'],
    idKey: 'id',
    header: ({ nativeSession: id, cwd }) => ({
      type: 'session',
      version: 3,
      id,
      timestamp: new Date().toISOString(),
      cwd,
    }),
    link: (row, parentId) => ({ ...row, parentId }),
  },
};

/** Reads formats 1 to 3, and copies each as format 3. */
function readRow(fields: Fields, index: number, warn: Warn): NativeRow {
  if (fields.type === 'session')
    return { ...SILENT, id: undefined, parent: undefined, time: fields.timestamp };
  // Format 1 has no ids: a row follows the one before it, and a compaction names rows by their index.
  const id = stringOf(fields.id) ?? `row-${index}`;
  const { bearing, messages, shown, title, copy } = meaningOf(fields, warn);
  // A compaction may name any row as the first that it keeps, so each leaves at least its id in the copy.
  const kept = copy ?? { type: 'custom', customType: 'left-out' };
  return {
    bearing,
    messages,
    shown,
    title,
    id,
    parent: fields.parentId === null ? null : stringOf(fields.parentId),
    time: fields.timestamp ?? fieldsOf(fields.message).timestamp,
    copy: Object.assign(kept, { id, timestamp: fields.timestamp }),
  };
}

function meaningOf(fields: Fields, warn: Warn): RowMeaning {
  const { type, summary, fromId, customType, content, display, targetId, replacement } = fields;
  switch (type) {
    case 'message':
      return messageMeaning(fieldsOf(fields.message), warn);
    case 'compaction': {
      const { firstKeptEntryIndex: index, tokensBefore, details } = fields;
      const firstKeptEntryId = typeof index === 'number' ? `row-${index}` : fields.firstKeptEntryId;
      const copy = { type, summary, firstKeptEntryId, tokensBefore, details };
      return { bearing: 'turn', messages: compaction(stringOf(summary)), copy };
    }
    case 'branch_summary':
      return { bearing: 'turn', messages: notices(summary), copy: { type, summary, fromId } };
    case 'custom_message': {
      const copy = { type, customType, content, display };
      const shown = display === false ? [] : undefined;
      return { bearing: 'aside', messages: messagesOf('notice', content, warn), shown, copy };
    }
    case 'context_edit':
      return { ...SILENT, copy: { type, targetId, replacement } };
    case 'session_info':
      return { ...SILENT, title: stringOf(fields.name) };
    default:
      return BOOKKEEPING.has(type as string) ? SILENT : unknownRow('type', type, warn);
  }
}

function messageMeaning({ details, ...message }: Fields, warn: Warn): RowMeaning {
  const { role, content } = message;
  const copy = { type: 'message', message };
  switch (role) {
    case 'user':
    case 'assistant': {
      const messages = [...messagesOf(role, content, warn), ...notices(message.errorMessage)];
      const shown =
        message.stopReason === 'length'
          ? [...messages, ...notices('The answer was cut off at the limit on its length.')]
          : shownAs(messages, 'user', skillCommand);
      return { bearing: 'turn', messages, shown, copy };
    }
    case 'toolResult': {
      const result = toolResult(message.toolCallId, content, message.isError, warn);
      return { bearing: 'follower', messages: [result], copy };
    }
    case 'bashExecution':
      return { bearing: 'turn', messages: messagesOf('user', ownCommand(message), warn), copy };
    case 'hookMessage':
    case 'custom': {
      const renamed = { ...copy, message: { ...message, role: 'custom' } };
      const shown = message.display === false ? [] : undefined;
      return { bearing: 'aside', messages: messagesOf('notice', content, warn), shown, copy: renamed };
    }
    case 'branchSummary':
      return { bearing: 'turn', messages: notices(message.summary), copy };
    case 'compactionSummary':
      return { bearing: 'turn', messages: compaction(stringOf(message.summary)), copy };
    case 'system':
      return SILENT;
    default:
      return unknownRow('role', role, warn);
  }
}

/** pi puts a skill's whole file in the place of the command that called for it. */
const skillCommand: Showing = (text) => {
  const [, skill, words = ''] = SKILL.exec(text) ?? [];
  return skill === undefined ? undefined : prompts(`/skill:${skill} ${words}`.trim());
};

/** A command that the person ran, which is no call of the model's. */
function ownCommand({ command, output, exitCode, cancelled }: Fields): string {
  const failure = typeof exitCode === 'number' && exitCode !== 0 && `(exit code ${exitCode})`;
  const ending = cancelled === true ? '(cancelled)' : failure;
  return [`! ${stringOf(command) ?? ''}`, stringOf(output), ending].filter(Boolean).join('\n');
}

/** An agent can write its history, and could have left a link or a pipe in its place. */
const PLAINLY = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;

/** pi works in the folder that the first line of its history names. So that line follows a workspace that has moved. */
export async function followWorkspace(history: string, cwd: string, scratch: string): Promise<void> {
  for await (const line of readJsonLines((await open(history, PLAINLY)).createReadStream())) {
    if (line.number !== 1 || !('value' in line) || !('cwd' in line.value) || line.value.cwd === cwd) return;
    await writeFile(scratch, JSON.stringify({ ...line.value, cwd }), { flag: 'wx', mode: 0o600 });
    const rest = (await open(history, PLAINLY)).createReadStream({ start: Buffer.byteLength(line.text) });
    await writeFile(scratch, rest, { flag: 'a', flush: true });
    await rename(scratch, history);
    return;
  }
}
