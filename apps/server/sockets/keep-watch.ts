import type { WebSocket } from 'ws';
import { CLOSE_CODES } from '../../../libs/contracts/index.js';
import type { Authenticator, Identity } from '../access/authenticator.js';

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

  socket.on('pong', () => (unanswered = 0));
  socket.once('close', () => {
    clearInterval(pinging);
    revocation.unsubscribe();
  });
  checkToken();
}
