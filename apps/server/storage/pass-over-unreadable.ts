import { UnreadableEvent } from '../../../libs/event-log/index.js';

/** For a step of the start that a server can do without. The stopped stream has been named in its log. */
export function passOverUnreadable(error: unknown): undefined {
  if (!(error instanceof UnreadableEvent)) throw error;
}
