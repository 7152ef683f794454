import type { Server } from 'node:http';
import {
  Inject,
  Injectable,
  type BeforeApplicationShutdown,
  type OnApplicationBootstrap,
} from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import type { Logger } from 'pino';
import { startWebhook, webhookStreams } from '../../../../libs/attention/index.js';
import type { WebhookStatus } from '../../../../libs/contracts/index.js';
import type { EventLog } from '../../../../libs/event-log/index.js';
import { CommandLoop } from '../../../../libs/event-sourcing/index.js';
import { Origins } from '../../access/origins.js';
import { systemMetadata } from '../../access/system-metadata.js';
import { EVENT_LOG, LOGGER, WEBHOOKS } from '../../startup/resources.js';
import { passOverUnreadable } from '../../storage/pass-over-unreadable.js';
import { ReadModels } from '../../storage/read-models.js';
import type { WebhookConfig } from './webhook-config.js';
import { WebhookSender, type SenderServices } from './webhook-sender.js';

/** Runs a sender for each configured webhook, so that one whose endpoint is dead delays no other. */
@Injectable()
export class Webhooks implements OnApplicationBootstrap, BeforeApplicationShutdown {
  private readonly services: SenderServices;
  private readonly senders: WebhookSender[];

  constructor(
    @Inject(WEBHOOKS) private readonly configs: WebhookConfig[],
    @Inject(EVENT_LOG) eventLog: EventLog,
    @Inject(LOGGER) log: Logger,
    readModels: ReadModels,
    private readonly origins: Origins,
    private readonly http: HttpAdapterHost,
  ) {
    const loop = new CommandLoop(eventLog, webhookStreams, readModels.attention.webhooks);
    this.services = { eventLog, loop, readModels, log };
    this.senders = configs.map((config) => new WebhookSender(config, this.services));
  }

  async onApplicationBootstrap(): Promise<void> {
    await Promise.all(
      this.configs.map(({ id }) =>
        this.services.loop.execute(id, systemMetadata('server'), startWebhook).catch(passOverUnreadable),
      ),
    );
    // A message links to the cockpit, whose port is known only now.
    (this.http.httpAdapter.getHttpServer() as Server).once('listening', () => {
      for (const sender of this.senders) sender.start(this.origins.browserUrl());
    });
  }

  async beforeApplicationShutdown(): Promise<void> {
    await Promise.all(this.senders.map((sender) => sender.stop()));
  }

  statuses(): Promise<WebhookStatus[]> {
    return Promise.all(this.senders.map((sender) => sender.status()));
  }
}
