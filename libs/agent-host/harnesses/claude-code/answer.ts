import { randomUUID } from 'node:crypto';
import type { Observation, Usage } from '../../../contracts/index.js';
import { mintId } from '../../ids.js';
import type { AssistantBlock, Transcript } from '../../observations/transcript.js';
import { contentText } from '../driver.js';
import type { AssistantFrame, ClaudeBlock, ClaudeFrame, ModelTotals, StreamEvent } from './frames.js';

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

  constructor(private readonly transcript: Transcript) {}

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
    this.transcript.noteAnswer(this.model, this.stopReason);
  }
}

export function blockOf({ type, text, thinking = '', id = '', name, input }: ClaudeBlock): AssistantBlock {
  if (type === 'tool_use') return { type: 'tool-call', call: { id, name }, input };
  if (type === 'thinking' || type === 'redacted_thinking') return { type: 'thinking', text: thinking };
  return { type: 'text', text: text ?? `[${type}]` };
}

/** Turns running totals into increments. A resumed session may begin with the totals of its earlier runs. */
export class UsageMeter {
  private readonly counted = new Map<string, number>();

  /** Totals come by two routes, so older ones can follow newer ones. They add nothing. */
  advance(totals: ModelTotals = {}): Observation[] {
    return Object.entries(totals).flatMap(([model, native]): Observation[] => {
      const usage: Usage = {
        inputTokens: this.gain(`${model} input`, native.inputTokens),
        outputTokens: this.gain(`${model} output`, native.outputTokens),
        cacheReadTokens: this.gain(`${model} read`, native.cacheReadInputTokens),
        cacheWriteTokens: this.gain(`${model} write`, native.cacheCreationInputTokens),
        costUsd: this.gain(`${model} cost`, native.costUSD),
      };
      return Object.values(usage).some((amount) => amount > 0)
        ? [{ type: 'usage-measured', model, usage }]
        : [];
    });
  }

  private gain(key: string, total: number): number {
    const before = this.counted.get(key) ?? 0;
    this.counted.set(key, Math.max(total, before));
    return Math.max(total - before, 0);
  }
}

/** One `/compact`. Claude Code has no request for it, so it is sent as a person would type it. */
export class CompactCommand {
  readonly done: Promise<void>;
  private readonly uuid = randomUUID();
  private problem: string | null = 'It was interrupted.';
  /** Until then, frames are of a turn that Claude Code began by itself. */
  isStarted = false;
  private end!: (problem: string | null) => void;

  constructor(write: (frame: object) => void) {
    this.done = new Promise((resolve, reject) => {
      this.end = (problem) => (problem === null ? resolve() : reject(new Error(problem)));
    });
    const message = { role: 'user', content: '/compact' };
    write({ type: 'user', uuid: this.uuid, priority: 'later', parent_tool_use_id: null, message });
  }

  /** Whether the frame was the command's own. A failure comes in the guise of an answer, and a result of success. */
  take(frame: ClaudeFrame): boolean {
    if (frame.type === 'command_lifecycle' && frame.command_uuid === this.uuid) {
      if (frame.state === 'started') this.isStarted = true;
      else if (frame.state !== 'queued') this.end(this.problem);
    }
    if (!this.isStarted) return false;
    if (frame.type === 'assistant') this.problem &&= contentText(frame.message.content);
    if (frame.type === 'system' && frame.subtype === 'compact_boundary') this.problem = null;
    return frame.type === 'assistant' || frame.type === 'stream_event' || frame.type === 'result';
  }
}
