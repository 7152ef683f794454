import { appendSize } from '../append-size.js';
import { BATCH_BYTES, BATCH_EVENTS } from '../batch-limits.js';
import type { Position, StoredEvent } from '../event-log.js';

/** A commit wakes its own log's followers at once. Polling finds what another connection wrote. */
const POLL_MS = 250;

/** A follower that keeps up is handed what was just committed, and need not read it back. */
export class Follower {
  private held: StoredEvent[] = [];
  private heldBytes = 0;
  private wake?: () => void;

  /** Holds at most one batch, and one without gaps. The rest is read from the file. */
  hand(committed: StoredEvent[]): void {
    for (const event of committed) {
      const last = this.held.at(-1);
      const isFull = this.held.length >= BATCH_EVENTS || this.heldBytes >= BATCH_BYTES;
      if (isFull || (last && event.position !== last.position + 1)) break;
      this.held.push(event);
      this.heldBytes += appendSize([event]);
    }
    this.wake?.();
  }

  takeAfter(position: Position): StoredEvent[] | undefined {
    const { held } = this;
    [this.held, this.heldBytes] = [[], 0];
    return held[0]?.position === position + 1 ? held : undefined;
  }

  nextCommit(signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        clearTimeout(poll);
        signal.removeEventListener('abort', wake);
        this.wake = undefined;
        resolve();
      };
      const poll = setTimeout(wake, POLL_MS);
      signal.addEventListener('abort', wake);
      this.wake = wake;
    });
  }
}
