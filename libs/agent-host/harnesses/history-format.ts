import type { MessageRole, WholeBlock } from '../../contracts/index.js';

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

export interface RowReader {
  read(fields: Fields, warn: Warn): NativeRow;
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

/** Reads the content of either harness. Each tool result in it becomes a message of its own. */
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
