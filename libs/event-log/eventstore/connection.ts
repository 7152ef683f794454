import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  AccessDeniedError,
  MaxAppendSizeExceededError,
  NotLeaderError,
  StreamDeletedError,
} from '@eventstore/db-client';
import { DecklogError } from '../../contracts/index.js';
import { LogClosed, LogDiverged, LogUnavailable, RevisionConflict } from '../event-log.js';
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
  request<Result>(patience: Patience, call: (link: Link) => Promise<Result>): Promise<Result> {
    const request = this.retry(patience, call).finally(() => this.requests.delete(request));
    this.requests.add(request);
    return request;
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

  /** Unlike p-retry, it still gives the answer to a call that was under way at the close. */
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

/** The client has no class for this status. */
const INVALID_ARGUMENT = 3;

/** gRPC gives the cause of a failed connection only in words. The first that matches gives the remedy. */
const REMEDIES: [RegExp, string][] = [
  [/altnames|not match certificate/i, 'Name the server in DECKLOG_EVENTSTORE_URL as its certificate does.'],
  [
    /certificate (has expired|is not yet valid)/i,
    "Renew the server's certificate, or set this machine's clock.",
  ],
  [
    /certificate/i,
    'If a private CA signed its certificate, add "tlsCAFile=/path/to/ca.crt" to DECKLOG_EVENTSTORE_URL.',
  ],
  [
    /wrong version number|packet length too long/i,
    'It speaks no TLS. If that is meant, add "tls=false" to DECKLOG_EVENTSTORE_URL.',
  ],
];
const USUAL_REMEDY =
  'Check that it is running, and that DECKLOG_EVENTSTORE_URL names it with the right "tls" setting.';

/** Throws if trying again cannot help. Anything unknown is worth a retry, since every call is safe to repeat. */
function requireTransient(error: unknown, address: string): void {
  if (error instanceof RevisionConflict || error instanceof DecklogError) throw error;
  if (error instanceof AccessDeniedError)
    throw new LogUnavailable(
      `EventStoreDB at ${address} denied access.`,
      'Check the user and password in DECKLOG_EVENTSTORE_URL. The user must be allowed to write streams and read $all.',
      error,
    );
  if (error instanceof MaxAppendSizeExceededError)
    throw new DecklogError(
      'too_large',
      `EventStoreDB at ${address} takes no write over ${error.maxAppendSize} bytes.`,
      'Set its MaxAppendSize to 1 MiB or more.',
    );
  if (error instanceof StreamDeletedError)
    throw new DecklogError(
      'refused',
      `Stream ${error.streamName} was deleted for good from EventStoreDB at ${address}.`,
      'Restore the database from a backup.',
    );
  if ((error as { code?: unknown }).code === INVALID_ARGUMENT)
    throw new DecklogError(
      'internal',
      `EventStoreDB at ${address} refused a request (${reasonOf(error)}).`,
      'See its log.',
      { cause: error },
    );
}

export function unreachable(error: unknown, address: string): LogUnavailable {
  const reason = reasonOf(error);
  const remedy = REMEDIES.find(([cause]) => cause.test(reason))?.[1] ?? USUAL_REMEDY;
  return new LogUnavailable(`EventStoreDB at ${address} is not available (${reason}).`, remedy, error);
}

function reasonOf(error: unknown): string {
  // An append's failure can come with a type and no message.
  const { message, type = '' } = error as Error & { type?: string };
  return (message || type).replace(/\s+/g, ' ').replace(/[. ]*(Resolution note:)? ?$/, '');
}
