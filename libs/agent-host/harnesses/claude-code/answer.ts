import { mintId } from '../../observations/ids.js';
import type { AssistantBlock, Transcript } from '../../observations/transcript.js';
import type { AnswerNotices } from '../answer-notices.js';
import type { AssistantFrame, ClaudeBlock, StreamEvent } from './frames.js';

/** The model of a message that Claude Code made up. */
const OWN_WORDS = '<synthetic>';

/**
 * Puts one answer of the model together. Claude Code sends each finished block as a frame of its own, and
 * sends none for a block that was cut off, which then keeps the text that was streamed.
 */
export class Answer {
  /** By the stream's index, in the order of their start. */
  private readonly blocks = new Map<number, AssistantBlock>();
  private streamingIndex: number | null = null;
  private nativeEntry: string | null = null;
  private model: string | undefined;
  private stopReason: string | null = null;

  constructor(
    private readonly transcript: Transcript,
    private readonly notices: AnswerNotices,
  ) {}

  takeEvent(event: StreamEvent): void {
    if (event.type === 'content_block_start') {
      this.streamingIndex = event.index;
      this.model = event.content_block.to?.model ?? this.model;
      const block = blockOf(event.content_block);
      // A call counts only once its arguments are whole.
      if (block.type !== 'tool-call') this.blocks.set(event.index, block);
    } else if (event.type === 'content_block_delta') {
      const block = this.blocks.get(event.index);
      if (!block || block.type === 'tool-call') return;
      const text = event.delta[block.type] ?? '';
      block.text += text;
      this.transcript.streamText([...this.blocks.keys()].indexOf(event.index), block.type, text);
    } else if (event.type === 'message_delta') {
      this.stopReason = event.delta.stop_reason;
    }
  }

  takeFrame({ uuid, message }: AssistantFrame): void {
    this.nativeEntry ??= uuid;
    if (message.model !== OWN_WORDS) this.model ??= message.model;
    this.stopReason ??= message.stop_reason ?? null;
    for (const block of message.content) {
      this.blocks.set(this.streamingIndex ?? -1 - this.blocks.size, blockOf(block));
      this.streamingIndex = null;
    }
  }

  end(): void {
    this.transcript.endAssistant([...this.blocks.values()], this.nativeEntry ?? mintId('entry'));
    if (this.model) this.notices.answeredBy(this.model);
    if (this.stopReason) this.notices.ended(this.stopReason);
  }
}

function blockOf({ type, text, thinking = '', id = '', name, input }: ClaudeBlock): AssistantBlock {
  if (type === 'tool_use') return { type: 'tool-call', call: { id, name }, input };
  if (type === 'thinking' || type === 'redacted_thinking') return { type: 'thinking', text: thinking };
  return { type: 'text', text: text ?? `[${type}]` };
}
