import { randomUUID } from 'node:crypto';

/** Matches a harness's replies, which can come in any order, to the requests that were written to it. */
export class PendingReplies<Reply> {
  private readonly waiting = new Map<string, (reply: Reply) => void>();

  /** Returns the id for the request. `onReply` runs before the next frame is read, as a promise would not. */
  expect(onReply: (reply: Reply) => void): string {
    const id = randomUUID();
    this.waiting.set(id, onReply);
    return id;
  }

  deliver(id: string, reply: Reply): void {
    const onReply = this.waiting.get(id);
    this.waiting.delete(id);
    onReply?.(reply);
  }
}
