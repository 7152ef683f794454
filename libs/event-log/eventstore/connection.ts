import { setMaxListeners } from 'node:events';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { BaseOptions, EventStoreDBClient } from '@eventstore/db-client';
import { LogClosed } from '../log-closed.js';
import { createClient, retireClient } from './client.js';
import { isSilence, NoAnswer, requireTransient, unreachable } from './failures.js';
import type { ServerUrl } from './server-url.js';

export interface Patience {
  /** How long one attempt may take. */
  answerMs: number;
  attempts: number;
  /** The pause after a first failure. It doubles with each further one, up to ten times this. */
  retryMs: number;
}

export interface Attempt {
  client: EventStoreDBClient;
  options: BaseOptions;
  signal: AbortSignal;
}

export function pauseMs({ retryMs }: Patience, failures: number): number {
  return retryMs * Math.min(2 ** (failures - 1), 10);
}

/** Gives every call the time limit and the retries that the client lacks. */
export class Connection {
  private client: EventStoreDBClient;
  private readonly closing = new AbortController();
  private readonly requests = new Set<Promise<unknown>>();
  private readonly subscriptions = new Set<AbortController>();

  constructor(private readonly url: ServerUrl) {
    this.client = createClient(url);
    setMaxListeners(0, this.closing.signal);
  }

  get closed(): boolean {
    return this.closing.signal.aborted;
  }

  /** The call must be safe to repeat. */
  async request<Result>(patience: Patience, call: (attempt: Attempt) => Promise<Result>): Promise<Result> {
    const request = this.retry(patience, call);
    this.requests.add(request);
    try {
      return await request;
    } finally {
      this.requests.delete(request);
    }
  }

  /** Aborts `interrupt` at close, and when a failed request suggests that the leader is now elsewhere. */
  subscription(interrupt: AbortController): Attempt {
    this.subscriptions.add(interrupt);
    interrupt.signal.addEventListener('abort', () => this.subscriptions.delete(interrupt));
    return this.attempt(interrupt.signal);
  }

  /** Prepares for another attempt, or throws if none can help. */
  recoverFrom(error: unknown, client: EventStoreDBClient): void {
    requireTransient(error, this.url.address);
    // The client looks for the leader again after a refusal, but would stay with a silent node.
    if (!isSilence(error) || client !== this.client || this.closed) return;
    void retireClient(client);
    this.client = createClient(this.url);
  }

  async close(): Promise<void> {
    if (this.closed) return;
    this.closing.abort();
    this.interruptSubscriptions();
    await Promise.allSettled(this.requests);
    void retireClient(this.client);
  }

  private async retry<Result>(
    patience: Patience,
    call: (attempt: Attempt) => Promise<Result>,
  ): Promise<Result> {
    for (let attempts = 1; !this.closed; attempts++) {
      // The client closes a failed channel in a microtask, and an append that races it crashes the process.
      await nextTurn();
      const { client } = this;
      try {
        return await this.within(patience.answerMs, call);
      } catch (error) {
        this.recoverFrom(error, client);
        this.interruptSubscriptions();
        if (attempts >= patience.attempts) throw unreachable(error, this.url.address);
        await sleep(pauseMs(patience, attempts), undefined, this.closing).catch(() => undefined);
      }
    }
    throw new LogClosed();
  }

  private within<Result>(answerMs: number, call: (attempt: Attempt) => Promise<Result>): Promise<Result> {
    const timeout = new AbortController();
    let timer: NodeJS.Timeout;
    return new Promise<Result>((resolve, reject) => {
      timer = setTimeout(() => {
        reject(new NoAnswer(answerMs));
        timeout.abort();
      }, answerMs);
      call(this.attempt(timeout.signal, answerMs)).then(resolve, reject);
    }).finally(() => clearTimeout(timer));
  }

  private attempt(signal: AbortSignal, deadline?: number): Attempt {
    // Reads require the leader too: a follower can lag, and would hide a write that was acknowledged.
    const options = { credentials: this.url.credentials, requiresLeader: true, deadline };
    return { client: this.client, options, signal };
  }

  private interruptSubscriptions(): void {
    for (const interrupt of this.subscriptions) interrupt.abort();
  }
}
