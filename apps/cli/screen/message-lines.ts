import type { Message, MessageBlock } from '../../../libs/client/index.js';
import { counted } from '../conversation/wording.js';
import { BLANK, linesOf, type Line } from './rows.js';

const RESULT_LINES = 4;

/** What a message refers to by id. */
export interface Names {
  upload: (id: string) => string;
  call: (id: string) => string;
}

/** As an assistant's message streams, lines are only added to these, and only the last one grows. */
export function messageLines(message: Message, names: Names): Line[] {
  const paragraphs = message.blocks
    .map((block) => blockLines(block, message, names))
    .filter(({ length }) => length > 0);
  if (message.role === 'user') return [BLANK, ...paragraphs.flat()];
  // A call is shown with its result, since calls that were made together end in any order.
  const call = message.role === 'tool' && message.blocks.find((block) => 'call' in block)?.call;
  if (call)
    return [BLANK, { text: names.call(call), mark: '● ', style: 'green', brief: true }, ...paragraphs.flat()];
  return paragraphs.flatMap((lines) => [BLANK, ...lines]);
}

function blockLines(block: MessageBlock, { role, state }: Message, names: Names): Line[] {
  switch (block.type) {
    case 'text':
      if (role === 'user') return marked(linesOf(block.text, { style: 'cyan' }), '› ');
      return paragraph(block.text, role === 'notice' ? { style: 'yellow' } : {});
    case 'thinking':
      return paragraph(block.text, { style: 'dim', mark: '┊ ' });
    case 'tool-call':
      return [];
    case 'tool-result':
      return resultLines(block, state === 'streaming');
    case 'attachment':
      return [{ text: names.upload(block.attachment), mark: '  + ', style: 'cyan', brief: true }];
    case 'compaction':
      return [{ text: 'The agent has summarised the conversation so far, to make room.', style: 'dim' }];
  }
}

function paragraph(text: string, look: Omit<Line, 'text'>): Line[] {
  return text.trim() === '' ? [] : linesOf(text.replace(/^\n+/, '').trimEnd(), look);
}

/** A running tool shows its latest lines, and a finished one its first. */
function resultLines({ text, isError }: { text: string; isError: boolean }, isRunning: boolean): Line[] {
  const lines = linesOf(text.trimEnd().replace(/\n\s*\n/g, '\n') || '(no output)', {
    style: isError ? 'red' : 'dim',
    brief: true,
  });
  const shown = isRunning ? lines.slice(-RESULT_LINES) : lines.slice(0, RESULT_LINES);
  const hidden = lines.length - shown.length;
  if (hidden > 0 && !isRunning) shown.push({ text: `… ${counted(hidden, 'more line')}`, style: 'dim' });
  return marked(shown, isError ? '  ✗ ' : '  └ ');
}

function marked(lines: Line[], mark: string): Line[] {
  return lines.map((line, index) => ({ ...line, mark: index === 0 ? mark : ' '.repeat(mark.length) }));
}
