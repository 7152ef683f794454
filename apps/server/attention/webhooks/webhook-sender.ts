import { randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import { filter, firstValueFrom, fromEvent, merge, NEVER, timer } from 'rxjs';
import {
  claimDelivery,
  concludeDelivery,
  NEW_WEBHOOK,
  nextAttemptAt,
  webhookStreams,
  type DeliveryAttempt,
  type HeldMessage,
  type WebhookEvent,
  type WebhookState,
} from '../../../../libs/attention/index.js';
import type { WebhookStatus } from '../../../../libs/contracts/index.js';
import type { EventLog, Position } from '../../../../libs/event-log/index.js';
import { streamName, type CommandLoop } from '../../../../libs/event-sourcing/index.js';
import { systemMetadata } from '../../access/system-metadata.js';
import { outlastOutage } from '../../hosting/outlast-outage.js';
import type { ReadModels } from '../../storage/read-models.js';
import { subjectOf, titleOf } from '../subjects.js';
import { postMessage } from './post-message.js';
import type { WebhookConfig } from './webhook-config.js';

const FAULT_DELAY_MS = 5000;
/** An attempt that is cut off may have arrived, and will be repeated, so a stopping server gives it this long. */
const STOP_PATIENCE_MS = 3000;

export interface SenderServices {
  eventLog: EventLog;
  loop: CommandLoop<WebhookState | null, WebhookEvent>;
  readModels: ReadModels;
  log: Logger;
}

/** Sends one webhook's messages, in order. Every server runs one, and each attempt is claimed in the log first. */
export class WebhookSender {
  private readonly stopping = new AbortController();
  private readonly cutOff = new AbortController();
  private running: Promise<void> = Promise.resolve();
  private hasAttempted = false;

  constructor(
    private readonly config: WebhookConfig,
    private readonly services: SenderServices,
  ) {}

  start(browserUrl: string): void {
    this.running = this.keepSending(browserUrl);
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    const impatience = setTimeout(() => this.cutOff.abort(), STOP_PATIENCE_MS);
    await this.running;
    clearTimeout(impatience);
  }

  async status(): Promise<WebhookStatus> {
    const webhook = this.latest();
    const { messages } = this.services.readModels.attention;
    return {
      id: this.config.id,
      origin: this.config.url.origin,
      waiting: messages.count(await this.positionOf(webhook), this.config),
      deliveredAt: webhook.deliveredAt,
      problem: webhook.failing?.problem ?? null,
      retryAt: webhook.failing?.retryAt ?? null,
    };
  }

  private async keepSending(browserUrl: string): Promise<void> {
    const { signal } = this.stopping;
    while (!signal.aborted) {
      await this.sendOrWait(browserUrl).catch(async (err: unknown) => {
        this.services.log.error({ err, webhook: this.config.id }, 'A webhook is held up, and will try again');
        await delay(FAULT_DELAY_MS, undefined, { signal }).catch(() => undefined);
      });
    }
  }

  private async sendOrWait(browserUrl: string): Promise<void> {
    const webhook = this.latest();
    const after = await this.positionOf(webhook);
    // From here to the wait nothing is awaited, so no change can slip by.
    if (!isDeepStrictEqual(this.latest(), webhook) || this.stopping.signal.aborted) return;
    const message = this.services.readModels.attention.messages.next(after, this.config);
    if (!message) return this.nextChange(null);
    const skipsBackoff = !this.hasAttempted;
    const dueInMs = nextAttemptAt(webhook, skipsBackoff) - Date.now();
    if (dueInMs > 0) return this.nextChange(dueInMs);

    const { stream, revision } = message;
    const attempt = {
      id: randomUUID(),
      message: { stream, revision },
      after: webhook.checkpoint,
      skipsBackoff,
    };
    this.hasAttempted = true;
    const claims = await this.decide((state, at) => claimDelivery(state, attempt, at));
    if (claims.length > 0) await this.deliver(attempt, message, browserUrl);
  }

  private async deliver(attempt: DeliveryAttempt, message: HeldMessage, browserUrl: string): Promise<void> {
    const payload = this.payloadOf(message, browserUrl);
    const problem = await postMessage(this.config, `msg_${message.id}`, payload, this.cutOff.signal);
    const [event] = await outlastOutage(
      () => this.decide((state, at) => concludeDelivery(state, attempt, problem, at)),
      this.cutOff.signal,
    );
    const details = { webhook: this.config.id, problem };
    if (event?.type === 'delivery-failed')
      this.services.log.warn(details, 'A webhook message will be retried');
    if (event?.type === 'delivery-abandoned')
      this.services.log.error(details, 'A webhook message was given up');
  }

  /** A title is often the start of a prompt, so it is sent only where the operator asks for it. */
  private payloadOf({ stream, kind, reason, tool, actors, at }: HeldMessage, browserUrl: string): object {
    const subject = subjectOf(stream);
    const url = `${browserUrl}/cockpit/${subject.type}s/${subject.id}`;
    const { readModels } = this.services;
    const title = this.config.titles ? readModels.withheld.mask.value(titleOf(readModels, subject)) : null;
    return {
      type: `${subject.type}.${kind}`,
      timestamp: at,
      data: { kind, subject, title, reason, tool, actors, url },
    };
  }

  private async decide(
    decide: (webhook: WebhookState, at: string) => WebhookEvent[],
  ): Promise<WebhookEvent[]> {
    const { loop, readModels } = this.services;
    const { events, position } = await loop.execute(this.config.id, systemMetadata('reactor'), (state, at) =>
      decide(state ?? NEW_WEBHOOK, at),
    );
    await readModels.runner.reach(position);
    return events;
  }

  private async nextChange(withinMs: number | null): Promise<void> {
    const { changes, webhooks } = this.services.readModels.attention;
    await firstValueFrom(
      merge(
        changes,
        webhooks.changes.pipe(filter((id) => id === this.config.id)),
        withinMs === null ? NEVER : timer(withinMs),
        fromEvent(this.stopping.signal, 'abort'),
      ),
    );
  }

  private latest(): WebhookState {
    return this.services.readModels.attention.webhooks.latest(this.config.id)?.state ?? NEW_WEBHOOK;
  }

  private async positionOf({ checkpoint }: WebhookState): Promise<Position> {
    const { stream, revision } = checkpoint ?? {
      stream: streamName(webhookStreams, this.config.id),
      revision: 0,
    };
    for await (const { position } of this.services.eventLog.read(stream, { from: revision, limit: 1 }))
      return position;
    throw new Error(`The log lacks revision ${revision} of ${stream}, which is a webhook's checkpoint.`);
  }
}
