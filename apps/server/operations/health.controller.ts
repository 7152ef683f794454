import { setTimeout as delay } from 'node:timers/promises';
import { Controller, Get } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import {
  HealthCheckService,
  HealthIndicatorService,
  type HealthCheckResult,
  type HealthIndicatorResult,
} from '@nestjs/terminus';
import { DecklogError } from '../../../libs/contracts/index.js';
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
  ready(): Promise<HealthCheckResult> {
    return this.health.check([() => this.logIsFollowed()]).catch(() => {
      throw new DecklogError(
        'unavailable',
        'The log is not answering, or the read models are behind it.',
        "See the server's log.",
      );
    });
  }

  private async logIsFollowed(): Promise<HealthIndicatorResult> {
    const level = this.readModels.runner.reachHead().then(
      () => true,
      () => false,
    );
    const indicator = this.indicators.check('log');
    return (await Promise.race([level, delay(READINESS_PATIENCE_MS, false, { ref: false })]))
      ? indicator.up()
      : indicator.down();
  }
}
