import type { QueueItem, Receipt } from '../../../contracts/index.js';
import type { Conversation } from './conversation.js';

export const MAX_QUEUED_PROMPTS = 100;
/** Older ones leave the open records. The read model and the log still have them. */
export const MAX_UNRUN_PROMPTS = 100;

export type UnrunState = 'delivery-unknown' | 'dispatch-refused' | 'recovery-failed';

export function isRunning(state: Receipt['state']): boolean {
  return state === 'dispatched' || state === 'acknowledged' || state === 'working';
}

export function isUnderWay(state: Receipt['state']): boolean {
  return state === 'queued' || isRunning(state);
}

/** Ended with neither a turn that is known of, nor a draft to show for it. */
export function neverRan(state: QueueItem['state']): state is UnrunState {
  return state === 'delivery-unknown' || state === 'dispatch-refused' || state === 'recovery-failed';
}

export function waitingPrompts({ queue }: Conversation): QueueItem[] {
  return queue.filter(({ state }) => state === 'queued');
}

/** The harness is given one prompt at a time. */
export function runningPrompt({ queue }: Conversation): QueueItem | undefined {
  return queue.find(({ state }) => isRunning(state));
}
