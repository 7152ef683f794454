import type { IncomingMessage } from 'node:http';
import type { Type } from '@nestjs/common';
import type { WebSocket } from 'ws';
import { CLOSE_CODES, type Role } from '../../contracts/index.js';
import type { Authenticator, Identity } from './authenticator.js';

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

/** Closes a socket whose other end has gone silent, or whose token is no longer good. */
export function keepWatch(socket: WebSocket, identity: Identity, authenticator: Authenticator): void {
  const checkToken = (): void => {
    if (!authenticator.isStillValid(identity))
      socket.close(CLOSE_CODES.tokenRevoked, 'The token was revoked or has expired.');
  };
  let unanswered = 0;
  const pinging = setInterval(() => {
    checkToken();
    if (unanswered >= MAX_UNANSWERED_PINGS) socket.terminate();
    else if (socket.readyState === socket.OPEN) socket.ping();
    unanswered += 1;
  }, PING_INTERVAL_MS);
  const revocation = authenticator.revocationOf(identity).subscribe(checkToken);

  socket.on('pong', () => {
    unanswered = 0;
    authenticator.noteUse(identity);
  });
  socket.once('close', () => {
    clearInterval(pinging);
    revocation.unsubscribe();
  });
  checkToken();
}
