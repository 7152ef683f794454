import type { IncomingMessage } from 'node:http';
import type { Type } from '@nestjs/common';
import type { WebSocket } from 'ws';
import { CLOSE_CODES, type Role } from '../../contracts/index.js';
import { Authenticator, type Ending, type Identity } from './authenticator.js';

export type AuthenticatedUpgrade = IncomingMessage & { identity: Identity };

/** For a gateway with more rules than roles. It authenticates the caller, or throws the refusal. */
export interface UpgradeGate {
  admit(request: IncomingMessage): Promise<Identity>;
}

/** What a gateway declares. One that names no roles lets nobody in. */
export interface GatewayRules {
  path: string;
  roles?: readonly Role[];
  gate?: () => Type<UpgradeGate>;
  maxPayload?: number;
}

const PING_INTERVAL_MS = 20_000;
const MAX_UNANSWERED_PINGS = 3;

const CLOSE_REASONS: Record<Ending, string> = {
  tokenRevoked: 'The token was revoked or has expired.',
  roleChanged: 'Your role has changed. Reconnect and resume.',
};

/** Closes a socket whose other end has gone silent, or whose token or role is no longer what it was. */
export function keepWatch(socket: WebSocket, identity: Identity, authenticator: Authenticator): void {
  authenticator.watch(socket, identity, (why) => socket.close(CLOSE_CODES[why], CLOSE_REASONS[why]));
  let unanswered = 0;
  const pinging = setInterval(() => {
    authenticator.check(socket);
    if (unanswered >= MAX_UNANSWERED_PINGS) socket.terminate();
    else if (socket.readyState === socket.OPEN) socket.ping();
    unanswered += 1;
  }, PING_INTERVAL_MS);

  socket.on('pong', () => {
    unanswered = 0;
    authenticator.noteUse(identity);
  });
  socket.once('close', () => clearInterval(pinging));
  authenticator.check(socket);
}
