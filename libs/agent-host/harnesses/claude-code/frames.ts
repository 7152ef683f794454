import type { NativeContent } from '../driver.js';

// The parts of Claude Code's stream-json output that Decklog reads. Frames of other types are passed over.

export interface ClaudeBlock {
  type: string;
  text?: string;
  thinking?: string;
  id?: string;
  name?: string;
  input?: unknown;
  tool_use_id?: string;
  content?: NativeContent;
  is_error?: boolean;
  /** In a `fallback` block: the model that the provider handed the answer to. */
  to?: { model: string };
}

export type StreamEvent =
  | { type: 'message_start' | 'message_stop' }
  | { type: 'message_delta'; delta: { stop_reason: string | null } }
  | { type: 'content_block_start'; index: number; content_block: ClaudeBlock }
  | { type: 'content_block_delta'; index: number; delta: { text?: string; thinking?: string } };

/** These are set if the frame is a subagent's. */
interface Spoken {
  agent_id?: string;
  parent_tool_use_id?: string | null;
}

export interface AssistantFrame extends Spoken {
  type: 'assistant';
  uuid: string;
  /** It has a stop reason only if it was not streamed. */
  message: { content: ClaudeBlock[]; model?: string; stop_reason?: string | null };
  is_api_error_message?: boolean;
}

export interface ToolResultMeta {
  id: string;
  call_ended?: string;
  non_execution_kind?: string;
}

export interface UserFrame extends Spoken {
  type: 'user';
  uuid: string;
  message: { content: string | ClaudeBlock[] };
  isSynthetic?: boolean;
  tool_use_result?: { interrupted?: boolean } | string | null;
  tool_result_meta?: ToolResultMeta[];
}

export interface ControlRequest {
  type: 'control_request';
  request_id: string;
  request: {
    subtype: string;
    agent_id?: string;
    tool_name?: string;
    tool_use_id?: string;
    input?: unknown;
    requires_user_interaction?: boolean;
    permission_suggestions?: { type: string }[];
  };
}

type Total = 'inputTokens' | 'outputTokens' | 'cacheReadInputTokens' | 'cacheCreationInputTokens' | 'costUSD';
/** Running totals, by model. */
export type ModelTotals = Record<string, Record<Total, number>>;

export interface ControlReply {
  subtype: 'success' | 'error';
  request_id: string;
  error?: string;
  response?: { session?: { model_usage: ModelTotals } };
}

export interface ResultFrame {
  type: 'result';
  /** A failed model call has the subtype `success`, so only this tells. */
  is_error: boolean;
  terminal_reason?: string;
  errors?: string[];
  modelUsage?: ModelTotals;
}

export interface SubagentRetry {
  agent_id: string;
  attempt: number;
  max_retries: number;
  error_category: string;
}

export type TaskFrame = { task_id: string } & (
  | {
      subtype: 'task_started';
      tool_use_id?: string;
      task_type?: string;
      is_backgrounded?: boolean;
      ambient?: boolean;
    }
  | { subtype: 'task_updated'; patch: { is_backgrounded?: boolean } }
  | { subtype: 'task_notification'; status: 'completed' | 'failed' | 'stopped'; summary: string }
);

export type SystemFrame = { type: 'system'; uuid: string } & (
  | TaskFrame
  | { subtype: 'session_state_changed'; state: string }
  | { subtype: 'compact_boundary' | 'status' }
  | { subtype: 'init'; model?: string; mcp_servers?: { name: string; status: string }[] }
  | {
      subtype: 'api_retry';
      attempt: number;
      max_retries: number;
      retry_delay_ms: number;
      error: string;
      error_status?: number | null;
    }
);

export type ClaudeFrame =
  | AssistantFrame
  | UserFrame
  | ControlRequest
  | ResultFrame
  | SystemFrame
  | { type: 'stream_event'; event: StreamEvent }
  | { type: 'tool_progress'; subagent_retry?: SubagentRetry }
  | { type: 'control_response'; response: ControlReply }
  | { type: 'control_cancel_request'; request_id: string }
  | { type: 'command_lifecycle'; command_uuid: string; state: string };
