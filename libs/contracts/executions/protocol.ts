// Imports only types, so that a browser bundle can use it without the schemas.
import { DecklogError } from '../errors.js';
import type { ExecutionEventType } from './events.js';
import type { ExecutionState } from './view.js';

export const EXECUTION_PROTOCOL = '1';
export const EXECUTION_ID = /^x-\d{8}T\d{6}Z-[0-9a-fA-F]{8}$/;

export const MAX_REPORT_EVENTS = 500;
export const MAX_LISTED_EXECUTIONS = 200;
/** How many of the latest steps, and of the latest diagnostics, a view holds. */
export const MAX_VIEW_ITEMS = 200;
/** The largest input or output that a reporter sends, and the largest frame of `/events`. */
export const MAX_VALUE_BYTES = 256 * 1024;

export const SILENCE_HEADER = 'decklog-silence-seconds';
export const WORKSPACE_HEADER = 'decklog-workspace';
export const DEFAULT_SILENCE_SECONDS = 30;
export const MAX_SILENCE_SECONDS = 3600;

/** The state that each kind of event asks for. The other kinds leave it as it is. */
export const STATE_AFTER: Partial<Record<ExecutionEventType, ExecutionState>> = {
  'execution.queued': 'queued',
  'execution.started': 'running',
  'execution.cancelling': 'cancelling',
  'execution.cancelled': 'cancelled',
  'execution.completed': 'succeeded',
  'execution.failed': 'failed',
};

export function isFinal(state: ExecutionState | undefined): boolean {
  return state === 'succeeded' || state === 'failed' || state === 'cancelled';
}

export function newExecutionId(): string {
  const [random = 0] = crypto.getRandomValues(new Uint32Array(1));
  const time = new Date().toISOString().replace(/[-:]|\.\d+/g, '');
  return `x-${time}-${random.toString(16).padStart(8, '0')}`;
}

export function requireExecutionId(id: string): string {
  if (EXECUTION_ID.test(id)) return id;
  const message = `${JSON.stringify(id.slice(0, 60))} is not an execution id.`;
  throw new DecklogError('invalid_input', message, 'An id looks like x-20260131T093000Z-0a1b2c3d.');
}

/** The value, or a note of its size in its place if it is over the limit. */
export function withheldIfLarge(value: unknown, whereabouts: object, limit = MAX_VALUE_BYTES): unknown {
  const bytes = new TextEncoder().encode(JSON.stringify(value)).length;
  return bytes > limit ? { withheld: 'too_large', bytes, limit: MAX_VALUE_BYTES, ...whereabouts } : value;
}

/** With the value `mcp`, the causation of what the request stores begins with `mcp:`. */
export const VIA_HEADER = 'decklog-via';
