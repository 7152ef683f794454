import { Controller, Get, Header } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { prometheusContentType } from 'prom-client';
import { EvenIfBehind } from '../access/access.guard.js';
import { Route } from '../http/route.js';
import { Metrics } from './metrics.js';

@ApiTags('Operations')
@Controller()
export class MetricsController {
  constructor(private readonly metrics: Metrics) {}

  @Get('metrics')
  @Route(['admin', 'service'], 'Report metrics for Prometheus, also while the log is away')
  @EvenIfBehind(true)
  @Header('content-type', prometheusContentType)
  report(): Promise<string> {
    return this.metrics.registry.metrics();
  }
}
