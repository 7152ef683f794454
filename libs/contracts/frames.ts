import { Type, type Static } from '@sinclair/typebox';
import { closed, Id, integer, oneOf } from './chat/primitives.js';
import type { ChatRecord } from './chat/records.js';
import type { ClientRequest, Receipt } from './chat/requests.js';
import type { ConversationStatus, Mark } from './conversation-status.js';
import type { ErrorDetail } from './errors.js';

/** The longest draft, with every character escaped as a surrogate pair, is 3 MiB of JSON. */
export const MAX_FRAME_BYTES = 4 * 1024 * 1024;

export const CLOSE_CODES = {
  serverStopping: 1001,
  frameTooLarge: 1009,
  fault: 1011,
  tokenRevoked: 4401,
  roleChanged: 4409,
} as const;

export const Attach = closed({
  conversation: Id,
  connection: Type.Optional(Id),
  streamEpoch: Type.Optional(Id),
  after: Type.Optional(integer(0)),
  /** Whether `/commands` and `@paths` in the prompts that it sends are acted on. Otherwise they are plain text. */
  commands: Type.Optional(Type.Boolean()),
});
export type Attach = Static<typeof Attach>;

export const Subscribe = closed({
  projection: oneOf('catalogue', 'drafts', 'executions', 'tasks', 'attention', 'hosts'),
  id: Type.Optional(Id),
  after: Type.Optional(Type.String({ pattern: '^\\d{1,16}$' })),
});
export type Subscribe = Static<typeof Subscribe>;
export type ProjectionName = Subscribe['projection'];

export type ClientFrame =
  | { event: 'attach' | 'detach'; data: Attach }
  | { event: 'request'; data: ClientRequest }
  | { event: 'subscribe' | 'unsubscribe'; data: Subscribe }
  /** For browsers, whose scripts cannot see the WebSocket's own pings. */
  | { event: 'ping'; data: Record<string, never> };

export interface Reply {
  /** The id of the `clientRequest` that this answers. */
  clientRequest: string;
  receipt: Receipt;
  records: ChatRecord[];
}

export interface ProjectionChange<Value = unknown> {
  projection: ProjectionName;
  id: string;
  /** Pass it as `after` to resume. */
  position: string;
  /** Null when the caller may no longer see the item. */
  value: Value | null;
  /** Beside each value of `catalogue`. */
  status?: ConversationStatus;
}

export interface FrameError extends ErrorDetail {
  /** The frame that failed, with as much of its address as could be read. */
  event?: string;
  id?: string;
  conversation?: string;
  projection?: string;
}

export type DetachReason = 'revoked' | 'superseded';

export type ServerFrame =
  | { event: 'record'; data: ChatRecord }
  | { event: 'attached'; data: { conversation: string; connection: string } }
  | { event: 'reply'; data: Reply }
  /** Before `attached`, and then at each change. Null if its projection has stopped on an error. */
  | { event: 'status'; data: { conversation: string; status: ConversationStatus | null } }
  /** Those of the page or of the time away, and then each that is made or changed. */
  | { event: 'marks'; data: { conversation: string; marks: Mark[] } }
  /** How many people are connected, while there are too many connections to send them all. Null once that is over. */
  | { event: 'crowd'; data: { conversation: string; people: number | null } }
  | { event: 'projection'; data: ProjectionChange }
  | { event: 'detached'; data: { conversation: string; reason: DetachReason } }
  /** The withheld secrets have changed. It is also a socket's first frame, once any secret has been withheld. */
  | { event: 'withheld'; data: { version: number } }
  | { event: 'pong'; data: Record<string, never> }
  | { event: 'error'; data: FrameError };
