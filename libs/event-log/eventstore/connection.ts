import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { NotLeaderError } from '@eventstore/db-client';
import { LogDiverged } from '../event-log.js';
import { LogClosed } from '../log-closed.js';
import { requireTransient, unreachable } from './failures.js';
import { Link } from './link.js';
import type { ServerUrl } from './server-url.js';

export interface Patience {
  /** How long one attempt may take. */
  answerMs: number;
  attempts: number;
  /** The pause after a first failure. It doubles with each further one, up to ten times this. */
  retryMs: number;
}

export function pauseMs({ retryMs }: Patience, failures: number): number {
  return retryMs * Math.min(2 ** (failures - 1), 10);
}

/** Keeps a link to the leader, and repeats calls on a new one when that fails. No link is used before `admit` has passed it. */
export class Connection {
  private current?: Promise<Link>;
  /** Whom the last node named as its leader. */
  private leader?: string;
  private readonly closing = new AbortController();
  readonly closed = this.closing.signal;
  private readonly requests = new Set<Promise<unknown>>();

  constructor(
    private readonly url: ServerUrl,
    private readonly admit: (link: Link, answerMs: number) => Promise<unknown>,
  ) {
    setMaxListeners(0, this.closed);
  }

  /** The call must be safe to repeat. */
  async request<Result>(patience: Patience, call: (link: Link) => Promise<Result>): Promise<Result> {
    const request = this.retry(patience, call);
    this.requests.add(request);
    try {
      return await request;
    } finally {
      this.requests.delete(request);
    }
  }

  link({ answerMs }: Patience): Promise<Link> {
    return (this.current ??= this.open(answerMs));
  }

  /** Prepares for another attempt, or throws if none can help. */
  recoverFrom(error: unknown, link: Link | undefined, isLastAttempt: boolean): void {
    // A node that has just been elected answers reads before it has indexed the last leader's final writes.
    if (error instanceof LogDiverged && !isLastAttempt) return;
    requireTransient(error, this.url.address);
    if (error instanceof NotLeaderError) this.leader = `${error.leader.address}:${error.leader.port}`;
    link?.drop();
  }

  async close(): Promise<void> {
    this.closing.abort();
    await Promise.allSettled(this.requests);
    (await this.current?.catch(() => undefined))?.drop();
  }

  private async open(answerMs: number): Promise<Link> {
    const { leader } = this;
    this.leader = undefined;
    let link: Link | undefined;
    try {
      link = await Link.open(this.url, leader);
      await this.admit(link, answerMs);
    } catch (error) {
      link?.drop();
      this.current = undefined;
      throw error;
    }
    link.dropped.addEventListener('abort', () => (this.current = undefined));
    link.dropOnDisconnect();
    return link;
  }

  private async retry<Result>(patience: Patience, call: (link: Link) => Promise<Result>): Promise<Result> {
    for (let attempts = 1; !this.closed.aborted; attempts++) {
      let link: Link | undefined;
      try {
        link = await this.link(patience);
        return await call(link);
      } catch (error) {
        this.recoverFrom(error, link, attempts >= patience.attempts);
        if (attempts >= patience.attempts) throw unreachable(error, this.url.address);
        await sleep(pauseMs(patience, attempts), undefined, this.closing).catch(() => undefined);
      }
    }
    throw new LogClosed();
  }
}
