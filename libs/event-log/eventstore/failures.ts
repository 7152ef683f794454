import { AccessDeniedError, MaxAppendSizeExceededError, StreamDeletedError } from '@eventstore/db-client';
import { DecklogError } from '../../contracts/index.js';
import { LogUnavailable, RevisionConflict } from '../event-log.js';

// Statuses are told by code, because the client sometimes passes a raw gRPC error through.
const INVALID_ARGUMENT = 3;
const DEADLINE_EXCEEDED = 4;

export class NoAnswer extends Error {
  readonly code = DEADLINE_EXCEEDED;

  constructor(waitedMs: number) {
    super(`no answer in ${waitedMs} ms`);
  }
}

export function isSilence(error: unknown): boolean {
  return statusOf(error) === DEADLINE_EXCEEDED;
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
  if (statusOf(error) === INVALID_ARGUMENT)
    throw new DecklogError(
      'internal',
      `EventStoreDB at ${address} refused a request (${reasonOf(error)}).`,
      'If the database was replaced or restored, run `decklog rebuild`.',
      { cause: error },
    );
}

export function unreachable(error: unknown, address: string): LogUnavailable {
  return new LogUnavailable(
    `EventStoreDB at ${address} is not available (${reasonOf(error)}).`,
    'Check that it is running and that DECKLOG_EVENTSTORE_URL names it. A server without TLS needs "?tls=false".',
    error,
  );
}

function statusOf(error: unknown): unknown {
  return (error as { code?: unknown }).code;
}

function reasonOf(error: unknown): string {
  return (error as Error).message.replace(/\s+/g, ' ').replace(/[. ]*(Resolution note:)? ?$/, '');
}
