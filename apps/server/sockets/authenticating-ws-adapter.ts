import { randomUUID } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import type { INestApplicationContext, Type } from '@nestjs/common';
import { WsAdapter } from '@nestjs/platform-ws';
import type { Logger } from 'pino';
import type { VerifyClientCallbackAsync } from 'ws';
import { ERROR_STATUS, MAX_FRAME_BYTES, type Role } from '../../../libs/contracts/index.js';
import type { Authenticator, Identity } from '../access/authenticator.js';
import { errorDetail } from '../http/error-detail.js';
import { FailedSignIns } from '../limits/failed-sign-ins.js';
import { OpenSockets } from '../limits/open-sockets.js';
import { RequestRates } from '../limits/request-rates.js';

const CLOSE_PATIENCE_MS = 1000;

export type AuthenticatedUpgrade = IncomingMessage & { identity: Identity };

/** For a gateway with more rules than roles. It authenticates the caller, or throws the refusal. */
export interface UpgradeGate {
  admit(request: IncomingMessage): Promise<Identity>;
}

/** What a gateway declares. One that names no roles lets nobody in. */
export interface GatewayRules {
  path: string;
  roles?: readonly Role[];
  gate?: Type<UpgradeGate>;
  maxPayload?: number;
}

/** Refuses an upgrade with the same status and body as a route would, before any socket exists. */
export class AuthenticatingWsAdapter extends WsAdapter {
  constructor(
    private readonly app: INestApplicationContext,
    private readonly authenticator: Authenticator,
    private readonly log: Logger,
  ) {
    super(app, { maxPayload: MAX_FRAME_BYTES, gracefulShutdown: true, gracePeriod: CLOSE_PATIENCE_MS });
  }

  override create(port: number, rules: GatewayRules): unknown {
    const { path, maxPayload = MAX_FRAME_BYTES } = rules;
    this.log.debug({ method: 'WS', route: path }, 'Route served');
    const verifyClient: VerifyClientCallbackAsync = ({ req }, answer) => {
      this.admit(req, rules).then(
        (identity) => {
          Object.assign(req, { identity });
          answer(true);
        },
        (refusal: unknown) => {
          const error = errorDetail(
            this.app.get(FailedSignIns).answerTo(refusal, req),
            randomUUID(),
            this.log,
          );
          answer(false, ERROR_STATUS[error.code], JSON.stringify({ error }), {
            'Content-Type': 'application/json',
          });
        },
      );
    };
    return super.create(port, { path, verifyClient, maxPayload });
  }

  /** NestJS drops a malformed frame in silence and buffers replies without bound, so gateways read their own frames. */
  override bindMessageHandlers(): void {
    return undefined;
  }

  private async admit(request: IncomingMessage, { roles = [], gate }: GatewayRules): Promise<Identity> {
    const identity = await (gate
      ? this.app.get(gate).admit(request)
      : this.authenticator.authenticate(request, roles));
    this.app.get(RequestRates).count(identity);
    this.app.get(OpenSockets).add(identity, request.socket);
    return identity;
  }
}
