import { sha256 } from '../../contracts/digest.js';
import { MAX_SESSION_CHARACTERS } from '../../contracts/imports.js';
import { MessageRole, type WholeBlock } from '../../contracts/index.js';

/** JSON from a file, of which nothing is known until it is looked at. */
export type Fields = Record<string, unknown>;

export interface EmbeddedFile {
  type: 'file';
  mimeType: string;
  base64: string;
}

/** Its calls still have the harness's own ids and names. */
export type NativeBlock = WholeBlock | EmbeddedFile;

export interface NativeMessage {
  role: MessageRole;
  blocks: NativeBlock[];
}

/**
 * What a row means for the shape of a history. A `turn` is a prompt or a reply: only where one of those has been
 * left behind is there a true branch. An `aside` can open such a branch, but leaves none behind. A `follower`,
 * such as a tool's result, does neither, however many children its parent has.
 */
export type Bearing = 'turn' | 'aside' | 'follower';

export interface RowMeaning {
  bearing: Bearing;
  messages: NativeMessage[];
  /** What the harness shows in their place, where that is something else. */
  shown?: NativeMessage[];
  /** What the harness needs of it to go on. Every row that has messages has this too. */
  copy: Fields | null;
  /** The same on each of the rows that make up one reply. */
  reply?: string;
  title?: string;
}

export interface NativeRow extends RowMeaning {
  id: string | undefined;
  /** Null at a root. A row that names none follows the one before it. */
  parent: string | null | undefined;
  /** Set on a subagent's row that lies among those of its parent. */
  subagent?: string;
  time: unknown;
}

export type Warn = (problem: string) => void;

/** Takes the rows of one file, in order. */
export type RowReader = (fields: Fields, warn: Warn) => NativeRow;

/** Where an imported history is to go on, which is not where it was written. */
export interface NewHome {
  nativeSession: string;
  cwd: string;
}

/** How a harness keeps its histories, which are JSON Lines. */
export interface HistoryFormat {
  /** Where it keeps them when a person runs it. */
  usualFolder(env: NodeJS.ProcessEnv): string;
  /** The folder of the histories that belong to a file, given its path without `.jsonl`. */
  childrenFolder?(stem: string): string;
  /** Where it keeps a session, below a run's history folder. */
  sessionFile(nativeSession: string): string;
  /**
   * Whether a row is the start of a conversation. A file can lack one: the harness was stopped before it saved
   * its first prompt, or went on writing after the file was deleted.
   */
  isStart(row: Fields): boolean;
  /** Whether a row shows its file to be this harness's, even if the file holds no message. */
  isMark(row: Fields): boolean;
  isMessage(row: Fields): boolean;
  /** Tells a row on a damaged line from a whole object inside a torn row, such as a content block. */
  isRow(object: Fields, textBefore: string): boolean;
  /** From the file's name, its first message and its first mark. `time` stands in for that of the message. */
  identify(
    name: string,
    message: Fields,
    mark: Fields,
  ): { session: string; parentSession?: string; time?: unknown };
  /** `copiedAt` gives the nearest row that is in the copy, at or above the one named. */
  reader(isSubagent: boolean, copiedAt: (id: string) => string | undefined): RowReader;
  /** How the copied rows of an import become a session. */
  adoption: {
    /** Rows of other types hold settings, such as a permission mode, and those are the seat's to decide. */
    types: string[];
    idKey: string;
    header?(home: NewHome): Fields;
    link(row: Fields, previous: unknown, home: NewHome): Fields;
  };
}

/** A row that says nothing, though others may hang from it. */
export const SILENT: RowMeaning = { bearing: 'follower', messages: [], copy: null };

export function fieldsOf(value: unknown): Fields {
  return typeof value === 'object' && value !== null ? (value as Fields) : {};
}

export function stringOf(value: unknown): string | undefined {
  return typeof value === 'string' && value !== '' ? value : undefined;
}

export function notices(text: unknown): NativeMessage[] {
  return typeof text === 'string' && text !== ''
    ? [{ role: 'notice', blocks: [{ type: 'text', text }] }]
    : [];
}

/** Its content is left out, since it could be a system prompt. */
export function unknownRow(kind: string, name: unknown, warn: Warn): RowMeaning {
  warn(
    typeof name === 'string'
      ? `A row of the unknown ${kind} ${JSON.stringify(name.slice(0, 80))} was left out.`
      : `A row with no ${kind} was left out.`,
  );
  return SILENT;
}

/** Takes ISO text or epoch milliseconds. */
export function timeOf(value: unknown): string | undefined {
  const date = new Date(typeof value === 'string' || typeof value === 'number' ? value : NaN);
  const year = date.getUTCFullYear();
  return year >= 0 && year <= 9999 ? date.toISOString() : undefined;
}

export function fittingSession(session: string): string {
  return session !== '' && session.length <= MAX_SESSION_CHARACTERS ? session : sha256(session);
}

/** Reads content in the shapes that models' APIs use. Each tool result in it becomes a message of its own. */
export function messagesOf(role: MessageRole, content: unknown, warn: Warn): NativeMessage[] {
  const messages: NativeMessage[] = [];
  for (const block of listOf(content)) {
    const last = messages.at(-1);
    if (stringOf(block.type)?.endsWith('tool_result'))
      messages.push(toolResult(block.tool_use_id, block.content, block.is_error, warn));
    else if (last?.role === role) last.blocks.push(blockOf(block, warn));
    else messages.push({ role, blocks: [blockOf(block, warn)] });
  }
  return messages;
}

export function toolResult(call: unknown, content: unknown, isError: unknown, warn: Warn): NativeMessage {
  // Tools return blocks of many kinds, so an unknown one is no fault of the file.
  const blocks = listOf(content).map((block) =>
    blockOf(block, block.type === 'image' ? warn : () => undefined),
  );
  const text = blocks.flatMap((block) => (block.type === 'text' ? [block.text] : [])).join('\n');
  return {
    role: 'tool',
    blocks: [
      { type: 'tool-result', call: stringOf(call) ?? '', text, isError: isError === true },
      ...blocks.filter(({ type }) => type !== 'text'),
    ],
  };
}

export function plainText(content: unknown): string {
  return listOf(content)
    .flatMap(({ text }) => stringOf(text) ?? [])
    .join('\n');
}

function listOf(content: unknown): Fields[] {
  return [content ?? []]
    .flat()
    .map((block: unknown) =>
      typeof block === 'object'
        ? fieldsOf(block)
        : { type: 'text', text: typeof block === 'string' ? block : JSON.stringify(block) },
    );
}

function blockOf(block: Fields, warn: Warn): NativeBlock {
  const { text } = block;
  const type = stringOf(block.type) ?? '';
  const source = fieldsOf(block.source);
  if (type === 'text' && typeof text === 'string') return { type, text };
  if (type === 'thinking' || type === 'redacted_thinking') {
    const thought = block.redacted === true ? '' : (stringOf(block.thinking) ?? '');
    return { type: 'thinking', text: thought, visibility: thought ? 'permitted-visible' : 'unavailable' };
  }
  if (type === 'toolCall' || type.endsWith('tool_use')) {
    const argumentsText = JSON.stringify(block.input ?? block.arguments ?? {});
    return {
      type: 'tool-call',
      call: stringOf(block.id) ?? '',
      name: stringOf(block.name) ?? '',
      argumentsText,
    };
  }
  const data = stringOf(source.data ?? block.data);
  if ((type === 'image' || type === 'document') && data !== undefined) {
    const base64 = source.type === 'text' ? Buffer.from(data).toString('base64') : data;
    const declared = stringOf(source.media_type ?? block.mimeType) ?? '';
    const mimeType = /^[\w.+-]{1,40}\/[\w.+-]{1,40}$/.test(declared) ? declared : 'application/octet-stream';
    return { type: 'file', mimeType, base64 };
  }
  warn(`A block of the type ${JSON.stringify(type.slice(0, 80))} could not be read, and is shown as JSON.`);
  return { type: 'text', text: JSON.stringify(block) };
}

/** Gives what is shown for one text, or nothing if that is the text as it stands. */
export type Showing = (text: string) => NativeMessage[] | undefined;

/** The messages with the texts of one role as `show` has them, or nothing if it leaves them all as they are. */
export function shownAs(messages: NativeMessage[], role: string, show: Showing): NativeMessage[] | undefined {
  const showings = messages.map((message) =>
    message.blocks.map((block) =>
      message.role === role && block.type === 'text' ? show(block.text) : undefined,
    ),
  );
  if (!showings.flat().some(Boolean)) return undefined;
  const pieces = messages.flatMap((message, index) =>
    message.role === role
      ? message.blocks.flatMap(
          (block, at) => showings[index]?.[at] ?? [{ role: message.role, blocks: [block] }],
        )
      : [message],
  );
  const shown: NativeMessage[] = [];
  for (const piece of pieces) {
    const last = shown.at(-1);
    if (piece.role !== 'tool' && last?.role === piece.role) last.blocks.push(...piece.blocks);
    else shown.push(piece);
  }
  return shown;
}

export function prompts(text: string): NativeMessage[] {
  return notices(text).map(({ blocks }) => ({ role: 'user', blocks }));
}

export function compaction(summary = ''): NativeMessage[] {
  return [{ role: 'compaction', blocks: [{ type: 'compaction', summary, nativeEntry: '' }] }];
}
