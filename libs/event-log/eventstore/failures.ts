import { AccessDeniedError, MaxAppendSizeExceededError, StreamDeletedError } from '@eventstore/db-client';
import { DecklogError } from '../../contracts/index.js';
import { LogUnavailable, RevisionConflict } from '../event-log.js';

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

export class NoAnswer extends Error {
  constructor(waitedMs: number) {
    super(`no answer in ${waitedMs} ms`);
  }
}

/** Throws if trying again cannot help. Anything unknown is worth a retry, since every call is safe to repeat. */
export function requireTransient(error: unknown, address: string): void {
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
