import { randomUUID } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import type { INestApplicationContext } from '@nestjs/common';
import { WsAdapter } from '@nestjs/platform-ws';
import type { VerifyClientCallbackAsync } from 'ws';
import {
  FailedSignIns,
  OpenSockets,
  RequestRates,
  type Authenticator,
  type GatewayRules,
  type Identity,
} from '../../../libs/access/index.js';
import { errorDetail } from '../../../libs/api/index.js';
import { ERROR_STATUS, MAX_FRAME_BYTES } from '../../../libs/contracts/index.js';
import { Logger } from '../../../libs/event-sourcing/index.js';

const CLOSE_PATIENCE_MS = 1000;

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

  private async admit(request: IncomingMessage, { path, roles = [], gate }: GatewayRules): Promise<Identity> {
    const identity = await (gate
      ? this.app.get(gate()).admit(request)
      : this.authenticator.authenticate(request, roles, { name: `WS ${path}` }));
    this.app.get(RequestRates).count(identity);
    this.app.get(OpenSockets).add(identity, request.socket);
    return identity;
  }
}
