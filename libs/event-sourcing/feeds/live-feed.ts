import type { Observable, Subscription } from 'rxjs';

/** The changes are shared by all readers, so a slow one holds only references, and only this many. */
const MAX_BUFFERED_CHANGES = 256;

export interface FeedReader<Change> {
  /** The next bounded piece of what the reader has missed, from the read models, or nothing once it has caught up. */
  readBacklog(): Change | undefined;
  /** Resolves when the reader can take more. */
  deliver(change: Change): Promise<void>;
  onFault(error: unknown): void;
}

/**
 * Gives one reader its backlog and then live changes, with no gap and no repeat. A reader that falls behind
 * delays nobody: its buffer is dropped and it goes back to the read models.
 */
export class LiveFeed<Change> {
  private readonly subscription: Subscription;
  private buffer: Change[] = [];
  private behind = true;
  private pumping: Promise<void> | undefined;
  private flushes: { after: Change | undefined; resolve: () => void }[] = [];

  constructor(
    changes: Observable<Change>,
    private readonly reader: FeedReader<Change>,
  ) {
    this.subscription = changes.subscribe({
      next: (change) => this.accept(change),
      error: (error: unknown) => reader.onFault(error),
    });
    this.wake();
  }

  /** Resolves once everything published so far has been delivered, or the feed has closed. */
  flush(): Promise<void> {
    if (!this.pumping) return Promise.resolve();
    return new Promise((resolve) => this.flushes.push({ after: this.buffer.at(-1), resolve }));
  }

  close(): void {
    this.subscription.unsubscribe();
    this.buffer = [];
    this.finishFlushes(() => true);
  }

  private accept(change: Change): void {
    if (this.behind) return;
    if (this.buffer.push(change) > MAX_BUFFERED_CHANGES) {
      this.buffer = [];
      this.behind = true;
    }
    this.wake();
  }

  private wake(): void {
    // Starting in a later microtask keeps a reader's work out of the publisher's call stack.
    this.pumping ??= Promise.resolve().then(() => this.pump());
  }

  private async pump(): Promise<void> {
    try {
      for (let change = this.next(); change !== undefined; change = this.next()) {
        await this.reader.deliver(change);
        this.finishFlushes((after) => after === change);
      }
    } catch (error) {
      this.close();
      this.reader.onFault(error);
    }
    this.pumping = undefined;
    this.finishFlushes(() => true);
  }

  private next(): Change | undefined {
    if (this.subscription.closed) return undefined;
    if (!this.behind) return this.buffer.shift();
    // Finding the backlog empty and going live happen in one tick, and so do a commit and its publication.
    const backlog = this.reader.readBacklog();
    this.behind = backlog !== undefined;
    return backlog;
  }

  private finishFlushes(isDone: (after: Change | undefined) => boolean): void {
    if (this.flushes.length === 0) return;
    for (const { after, resolve } of this.flushes) if (isDone(after)) resolve();
    this.flushes = this.flushes.filter(({ after }) => !isDone(after));
  }
}
