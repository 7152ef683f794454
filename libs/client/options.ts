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
