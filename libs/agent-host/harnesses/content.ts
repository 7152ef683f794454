import { MessageRole } from '../../contracts/index.js';
import {
  fieldsOf,
  notices,
  stringOf,
  type Fields,
  type NativeBlock,
  type NativeMessage,
  type Warn,
} from './history-format.js';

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
