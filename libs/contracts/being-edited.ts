import type { QueueItem } from './index.js';

/** The `failureReason` of a `queued` prompt that is held back until its author has edited it. */
export const BEING_EDITED = 'being-edited';

export function isBeingEdited({ failureReason }: QueueItem): boolean {
  return failureReason === BEING_EDITED;
}
