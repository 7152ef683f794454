/** Where a reporter keeps its events, as JSON, from when they happen until the server has them. */
export interface Spool {
  readonly length: number;
  /** Throwing ends the report, and never the work. */
  push(entry: string): void;
  /** Up to this many of the oldest, which stay in place. At least one, unless the spool is empty. */
  peek(count: number): string[];
  /** Removes the oldest. They have all been peeked at. */
  drop(count: number): void;
}

export class MemorySpool implements Spool {
  private entries: string[] = [];
  private first = 0;

  get length(): number {
    return this.entries.length - this.first;
  }

  push(entry: string): void {
    this.entries.push(entry);
  }

  peek(count: number): string[] {
    return this.entries.slice(this.first, this.first + count);
  }

  drop(count: number): void {
    this.first += count;
    // Copying only once half is gone keeps the draining of a long backlog linear.
    if (this.first < this.length) return;
    this.entries = this.entries.slice(this.first);
    this.first = 0;
  }
}
