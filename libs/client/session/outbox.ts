import { DecklogError } from '../../contracts/errors.js';
import type { Command, FrameError, Reply, Target } from '../../contracts/index.js';
import { errorOf } from '../http/transport.js';
import type { ClientOptions } from '../options.js';
import { isRetryable, retryDelayMs } from '../options.js';

/** The server closes the socket on a frame over 4 MiB, and a resend would close the next one too. */
export const MAX_COMMAND_BYTES = 4 * 1024 * 1024 - 2048;

/** The target is the one that its author saw, so that a late resend cannot act on a changed conversation. */
export interface OutgoingRequest {
  id: string;
  target: Target;
  command: Command;
}

interface Unanswered {
  request: OutgoingRequest;
  resolve(reply: Reply): void;
  reject(error: DecklogError): void;
  retries: number;
  retryTimer?: ReturnType<typeof setTimeout>;
}

/** Holds each request until it is answered. The server acts on an id once, so resending is safe. */
export class Outbox {
  private readonly unanswered = new Set<Unanswered>();

  constructor(
    private readonly options: ClientOptions,
    private readonly transmit: (request: OutgoingRequest) => void,
  ) {}

  async submit(request: OutgoingRequest): Promise<Reply> {
    const bytes = new TextEncoder().encode(JSON.stringify(request.command)).length;
    if (bytes > MAX_COMMAND_BYTES) {
      const message = `The request has ${bytes} bytes, and at most ${MAX_COMMAND_BYTES} fit in a frame.`;
      throw new DecklogError('too_large', message, 'Send long text as an attachment.');
    }
    return new Promise((resolve, reject) => {
      this.unanswered.add({ request, resolve, reject, retries: 0 });
      this.transmit(request);
    });
  }

  resendAll(): void {
    for (const { request, retryTimer } of this.unanswered) {
      clearTimeout(retryTimer);
      this.transmit(request);
    }
  }

  answer(reply: Reply): void {
    const waiting = this.find(reply.clientRequest);
    if (waiting) this.remove(waiting).resolve(reply);
  }

  fail(error: FrameError): void {
    const waiting = this.find(error.id);
    if (!waiting) return;
    if (isRetryable(error.code)) {
      clearTimeout(waiting.retryTimer);
      const delayMs = retryDelayMs(waiting.retries++, this.options);
      waiting.retryTimer = setTimeout(() => this.transmit(waiting.request), delayMs);
    } else this.remove(waiting).reject(errorOf(error));
  }

  failAll(error: DecklogError): void {
    for (const waiting of this.unanswered) this.remove(waiting).reject(error);
  }

  private find(id: string | undefined): Unanswered | undefined {
    return [...this.unanswered].find(({ request }) => request.id === id);
  }

  private remove(waiting: Unanswered): Unanswered {
    clearTimeout(waiting.retryTimer);
    this.unanswered.delete(waiting);
    return waiting;
  }
}
