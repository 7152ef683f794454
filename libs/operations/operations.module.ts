import { prometheusContentType } from 'prom-client';
import { Routes, type Handlers } from '../api/index.js';
import { DecklogError } from '../contracts/index.js';
import { within } from '../contracts/outages.js';
import { LogDiverged } from '../event-log/index.js';
import { Projector, SubjectModule } from '../event-sourcing/index.js';
import { Metrics } from './metrics.js';

const READINESS_PATIENCE_MS = 3000;

@Routes()
class OperationRoutes {
  constructor(
    private readonly projector: Projector,
    private readonly metrics: Metrics,
  ) {}

  readonly handlers: Handlers = {
    'GET /healthz': () => health({}),
    'GET /readyz': () => this.readiness(),
    'GET /metrics': async ({ reply }) =>
      reply.type(prometheusContentType).send(await this.metrics.registry.metrics()),
  };

  /** A projection that is not caught up refuses its own readers. The server is ready for the rest. */
  private async readiness(): Promise<object> {
    const reached = this.projector.reachHead().catch((error: unknown) => error);
    const outcome = await within(READINESS_PATIENCE_MS, reached);
    // Other causes name addresses and files, and anyone may ask.
    if (outcome instanceof LogDiverged) throw outcome;
    if (typeof outcome !== 'number')
      throw new DecklogError(
        'unavailable',
        'The log is not answering, or the read models are behind it.',
        "See the server's log.",
      );
    const behind = this.projector.projections
      .map(({ status }) => status)
      .filter(({ state }) => state !== 'caught-up');
    const error = Object.fromEntries(
      behind.map(({ options, state }) => [options.name, { status: 'down', projection: state }]),
    );
    return health({ log: { status: 'up' } }, error);
  }
}

function health(info: object, error: object = {}): object {
  return { status: 'ok', info, error, details: { ...info, ...error } };
}

@SubjectModule(Metrics, OperationRoutes)
export class OperationsModule {}
