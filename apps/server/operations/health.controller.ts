import { setTimeout as delay } from 'node:timers/promises';
import { Controller, Get } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { HealthCheckService, HealthIndicatorService, type HealthCheckResult } from '@nestjs/terminus';
import { DecklogError } from '../../../libs/contracts/index.js';
import { LogDiverged } from '../../../libs/event-log/index.js';
import { Route } from '../http/route.js';
import { ReadModels } from '../storage/read-models.js';

const READINESS_PATIENCE_MS = 3000;

@ApiTags('Operations')
@Controller()
export class HealthController {
  constructor(
    private readonly health: HealthCheckService,
    private readonly indicators: HealthIndicatorService,
    private readonly readModels: ReadModels,
  ) {}

  @Get('healthz')
  @Route('public', 'Answer for as long as the process does')
  live(): Promise<HealthCheckResult> {
    return this.health.check([]);
  }

  @Get('readyz')
  @Route('public', 'Answer if the log does and the read models are level with it, else 503')
  async ready(): Promise<HealthCheckResult> {
    const outcome = await Promise.race([
      this.readModels.runner.reachHead().catch((error: unknown) => error),
      delay(READINESS_PATIENCE_MS, undefined, { ref: false }),
    ]);
    if (typeof outcome === 'number') return this.health.check([() => this.indicators.check('log').up()]);
    // Other causes name addresses and files, and anyone may ask.
    if (outcome instanceof LogDiverged) throw outcome;
    throw new DecklogError(
      'unavailable',
      'The log is not answering, or the read models are behind it.',
      "See the server's log.",
    );
  }
}
