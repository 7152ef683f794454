import { DecklogError, type ErrorCode } from '../contracts/errors.js';
import type { ClientFrame, ServerFrame } from '../contracts/index.js';

export type Frame = ClientFrame | ServerFrame;

export interface ClientOptions {
  /** The server's address, as it prints it when it starts. */
  url: string;
  /** Leave it out in a browser, where the sign-in cookie is used. */
  token?: string;
  /** Sees every frame, sent or received, before the client acts on it. */
  onFrame?: (frame: Frame) => void;
  fetch?: typeof fetch;
  /** A socket is probed after this much silence, and replaced after twice as much. 15 s by default. */
  heartbeatMs?: number;
  /** The longest wait between two attempts to connect or to resend. 5 s by default. */
  maxRetryDelayMs?: number;
}

export function authorization({ token }: ClientOptions): Record<string, string> {
  return token === undefined ? {} : { authorization: `Bearer ${token}` };
}

/** Keeps the path of the server's address, which a proxy may have given it. */
export function addressOf({ url }: ClientOptions, path: string): URL {
  return new URL(path, url.endsWith('/') ? url : `${url}/`);
}

const FIRST_DELAY_MS = 100;

/** Whether the same request may succeed later. */
export function isPassing(error: unknown): error is DecklogError {
  return error instanceof DecklogError && isRetryable(error.code);
}

export function isRetryable(code: ErrorCode): boolean {
  return code === 'unavailable' || code === 'busy' || code === 'rate_limited';
}

/** Exponential, with jitter so that the clients of a restarted server do not all return at once. */
export function retryDelayMs(earlierAttempts: number, { maxRetryDelayMs = 5000 }: ClientOptions): number {
  return Math.min(FIRST_DELAY_MS * 2 ** earlierAttempts, maxRetryDelayMs) * (0.5 + Math.random() / 2);
}
