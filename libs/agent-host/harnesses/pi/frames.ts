import type { AssistantBlock } from '../../observations/transcript.js';
import { contentText, type NativeContent } from '../driver.js';

// The parts of pi's RPC output that Decklog reads. Frames of other types are passed over.

export interface Usage {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  cost: { total: number };
}

/** What a live message and its session entry have in common. */
export interface EntryTraits {
  role: string;
  timestamp?: number;
  toolCallId?: string;
}

export type Entry = EntryTraits & { id: string };

export type Block =
  | { type: 'text'; text: string }
  | { type: 'thinking'; thinking: string; redacted?: boolean }
  | { type: 'toolCall'; id: string; name: string; arguments: unknown };

export interface AssistantMessage extends EntryTraits {
  role: 'assistant';
  content: Block[];
  model: string;
  /** The one that the provider named in its answer, if that differs. */
  responseModel?: string;
  usage: Usage;
  stopReason: string;
  errorMessage?: string;
}

type Message =
  | AssistantMessage
  | (EntryTraits & { role: 'user' | 'system' | 'custom' | 'toolResult'; content?: NativeContent });

export interface Response {
  type: 'response';
  id?: string;
  success: boolean;
  error?: string;
  data?: { disposition?: string; pendingMessageCount?: number; isStreaming?: boolean };
}

export interface Dialog {
  type: 'extension_ui_request';
  id: string;
  method: string;
  title?: string;
  message?: string;
  options?: (string | number)[];
  placeholder?: string;
  prefill?: string;
  timeout?: number;
  notifyType?: string;
  statusKey?: string;
  statusText?: string;
}

interface ToolFrame {
  toolCallId: string;
  toolName: string;
}

export interface ToolEnd extends ToolFrame {
  type: 'tool_execution_end';
  result: { content?: NativeContent };
  isError: boolean;
  /** Present only if the tool ran. */
  durationMs?: number;
}

export interface CompactionEnd {
  type: 'compaction_end';
  reason: string;
  result?: { summary: string; usage?: Usage; estimatedTokensAfter?: number };
  errorMessage?: string;
}

export type Frame =
  | Response
  | Dialog
  | ToolEnd
  | CompactionEnd
  | { type: 'agent_start' }
  | { type: 'agent_settled'; aborted: boolean }
  | { type: 'message_update'; assistantMessageEvent: { type: string; contentIndex: number; delta: string } }
  | { type: 'message_end'; message: Message }
  | (ToolFrame & { type: 'tool_execution_start' })
  | (ToolFrame & { type: 'tool_execution_update'; partialResult: { content?: NativeContent } })
  | { type: 'auto_retry_start'; attempt: number; maxAttempts: number; delayMs: number; errorMessage: string }
  | { type: 'extension_error'; event: string; error: string };

export function blockOf(block: Block): AssistantBlock {
  if (block.type === 'toolCall') return { type: 'tool-call', call: block, input: block.arguments };
  if (block.type === 'thinking') return { type: 'thinking', text: block.redacted ? '' : block.thinking };
  return { type: 'text', text: contentText([block]) };
}
