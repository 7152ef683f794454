import { Controller, Get, Header } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { collectDefaultMetrics, Gauge, prometheusContentType, Registry } from 'prom-client';
import { Route } from '../http/route.js';
import { SocketGateway } from '../sockets/socket.gateway.js';

@ApiTags('Operations')
@Controller()
export class MetricsController {
  private readonly registry = new Registry();

  constructor(gateway: SocketGateway) {
    collectDefaultMetrics({ register: this.registry });
    const sockets: Gauge = new Gauge({
      name: 'decklog_sockets',
      help: 'Open sockets on /ws.',
      registers: [this.registry],
      collect: () => sockets.set(gateway.openSockets),
    });
  }

  @Get('metrics')
  @Route(['admin', 'service'], 'Report metrics for Prometheus')
  @Header('content-type', prometheusContentType)
  metrics(): Promise<string> {
    return this.registry.metrics();
  }
}
