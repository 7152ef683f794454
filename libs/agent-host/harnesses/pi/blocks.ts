import type { AssistantBlock } from '../../observations/transcript.js';
import { contentText } from '../content-text.js';
import type { PiBlock } from './frames.js';

export function blockOf(block: PiBlock): AssistantBlock {
  switch (block.type) {
    case 'toolCall':
      return { type: 'tool-call', call: { id: block.id, name: block.name }, input: block.arguments };
    case 'thinking':
      return { type: 'thinking', text: block.redacted ? '' : block.thinking };
    default:
      return { type: 'text', text: contentText([block]) };
  }
}
