import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import {
  Inject,
  Injectable,
  type BeforeApplicationShutdown,
  type OnApplicationBootstrap,
} from '@nestjs/common';
import { filter, firstValueFrom, fromEvent, merge, NEVER, timer, Subject } from 'rxjs';
import { Origins } from '../../api/index.js';
import { WebhookStatus } from '../../contracts/index.js';
import { outlastOutage } from '../../contracts/outages.js';
import { BEFORE_FIRST_EVENT, EventLog, passOverUnreadable, type Position } from '../../event-log/index.js';
import {
  CommandBus,
  decodeEvent,
  Logger,
  Process,
  streamName,
  systemMetadata,
} from '../../event-sourcing/index.js';
import { WithheldSecrets } from '../../withholding/index.js';
import {
  claimDelivery,
  concludeDelivery,
  NEW_WEBHOOK,
  nextAttemptAt,
  startWebhook,
  webhookStreams,
  type WebhookEvent,
  type WebhookState,
} from '../domain/webhook.js';
import { Inbox, WebhookStates, type HeldMessage } from '../projections/inbox.js';
import { subjectOf, Subjects } from '../subjects.js';
import { postMessage } from './post-message.js';
import type { WebhookConfig } from './webhook-config.js';
import type { WebhookMessage } from './webhook-formats.js';

export const WEBHOOKS = Symbol('webhooks');
const FAULT_DELAY_MS = 5000;
/** An attempt that is cut off may have arrived, and will be repeated, so a stopping server gives it this long. */
const STOP_PATIENCE_MS = 3000;

/**
 * Sends each webhook's messages in order, apart from the others', so that a dead endpoint delays no other. Every
 * server does, and each attempt is claimed in the log first.
 */
@Injectable()
export class Webhooks extends Process implements OnApplicationBootstrap, BeforeApplicationShutdown {
  private readonly cutOff = new AbortController();
  private readonly attempted = new Set<string>();
  private readonly sending = new Map<string, Promise<void>>();
  /** How far each has found nothing that it wants, so that a quiet one does not search all messages at each new one. */
  private readonly searched = new WeakMap<WebhookConfig, Position>();
  private readonly reloads = new Subject<void>();

  constructor(
    @Inject(WEBHOOKS) public configs: WebhookConfig[],
    private readonly eventLog: EventLog,
    private readonly commands: CommandBus,
    private readonly states: WebhookStates,
    private readonly inbox: Inbox,
    private readonly subjects: Subjects,
    private readonly withheld: WithheldSecrets,
    private readonly origins: Origins,
    log: Logger,
  ) {
    super(log);
  }

  onApplicationBootstrap(): Promise<void> {
    return this.use(this.configs);
  }

  /** An attempt that is under way ends as it began. A webhook that is taken out and put back goes on from where it was. */
  async use(configs: WebhookConfig[]): Promise<void> {
    for (const { id } of configs)
      await this.commands
        .execute(this.states, id, systemMetadata('server'), startWebhook)
        .catch(passOverUnreadable);
    this.configs = configs;
    this.attempted.clear();
    this.reloads.next();
    // A message links to the cockpit, whose port is known only then.
    this.origins.onceListening(() => {
      for (const { id } of configs)
        if (!this.sending.has(id))
          this.sending.set(
            id,
            this.repeat(FAULT_DELAY_MS, () => this.keepSending(id)),
          );
    });
  }

  /** It goes on until the agents have stopped, which may be news. */
  override onModuleDestroy(): void {
    return undefined;
  }

  async beforeApplicationShutdown(): Promise<void> {
    this.stop();
    const impatience = setTimeout(() => this.cutOff.abort(), STOP_PATIENCE_MS);
    await Promise.all(this.sending.values());
    clearTimeout(impatience);
  }

  statuses(): Promise<WebhookStatus[]> {
    return Promise.all(
      this.configs.map(async (config) => {
        const { id, url } = config;
        const webhook = this.latest(id);
        const waiting = this.inbox.countMessages(await this.startOf(config, webhook), config);
        const { deliveredAt, failing, givenUp } = webhook;
        const last = failing ?? (givenUp && givenUp.at > (deliveredAt ?? '') ? givenUp : null);
        const [problem, retryAt] = [last?.problem ?? null, failing?.retryAt ?? null];
        return { id, origin: url.origin, waiting, deliveredAt, problem, retryAt, givenUp };
      }),
    );
  }

  private async keepSending(id: string): Promise<void> {
    while (!this.stopped.aborted) {
      const config = this.configs.find((each) => each.id === id);
      await (config ? this.sendOrWait(config) : this.nextChange(id, null));
    }
  }

  private async sendOrWait(config: WebhookConfig): Promise<void> {
    const { id } = config;
    const webhook = this.latest(id);
    const after = await this.startOf(config, webhook);
    // From here to the wait nothing is awaited, so no change can slip by.
    if (
      !isDeepStrictEqual(this.latest(id), webhook) ||
      !this.configs.includes(config) ||
      this.stopped.aborted
    )
      return;
    const message = this.inbox.nextMessage(after, config);
    if (!message) {
      this.searched.set(config, this.inbox.lastMessagePosition());
      return this.nextChange(id, null);
    }
    const skipsBackoff = !this.attempted.has(id);
    const dueInMs = nextAttemptAt(webhook, skipsBackoff) - Date.now();
    if (dueInMs > 0) return this.nextChange(id, dueInMs);

    const { stream, revision } = message;
    const attempt = {
      id: randomUUID(),
      message: { stream, revision },
      after: webhook.checkpoint,
      skipsBackoff,
    };
    this.attempted.add(id);
    if (!(await this.decide(id, (state, at) => claimDelivery(state, attempt, at)))) return;
    const { signal } = this.cutOff;
    const failure = await postMessage(config, `msg_${message.id}`, this.payloadOf(config, message), signal);
    const outcome = await outlastOutage(
      () => this.decide(id, (state, at) => concludeDelivery(state, attempt, failure, at)),
      signal,
    );
    if (outcome?.type === 'delivery-failed')
      this.log.warn({ webhook: id, problem: outcome.problem }, 'A webhook message will be retried');
    if (outcome?.type === 'delivery-abandoned')
      this.log.error({ webhook: id, problem: outcome.problem }, 'A webhook message was given up');
  }

  /** A title is often the start of a prompt, so it is sent only where the operator asks for it. */
  private payloadOf(
    { titles }: WebhookConfig,
    { stream, kind, status, reason, tool, destination = null, actors, at }: HeldMessage,
  ): WebhookMessage {
    const subject = subjectOf(stream);
    const url = `${this.origins.browserUrl()}/cockpit/${subject.type}s/${subject.id}`;
    const title = titles ? (this.subjects.titleOf(stream) ?? '') : null;
    return this.withheld.mask.value({
      type: `${subject.type}.${kind}`,
      timestamp: at,
      data: { kind, subject, title, status, reason, tool, destination, actors, url },
    });
  }

  private async decide(
    id: string,
    decide: (webhook: WebhookState, at: string) => WebhookEvent[],
  ): Promise<WebhookEvent | undefined> {
    const { events } = await this.commands.execute(
      this.states,
      id,
      systemMetadata('reactor'),
      (state, { at }) => decide(state ?? NEW_WEBHOOK, at),
    );
    return events[0];
  }

  private async nextChange(id: string, withinMs: number | null): Promise<void> {
    const own = this.states.changes.pipe(filter((step) => step.id === id));
    const due = withinMs === null ? NEVER : timer(withinMs);
    await firstValueFrom(merge(this.inbox.changes, own, due, this.reloads, fromEvent(this.stopped, 'abort')));
  }

  private latest(id: string): WebhookState {
    return this.states.find(id) ?? NEW_WEBHOOK;
  }

  private async startOf(config: WebhookConfig, webhook: WebhookState): Promise<Position> {
    return Math.max(
      await this.positionOf(config.id, webhook),
      this.searched.get(config) ?? BEFORE_FIRST_EVENT,
    );
  }

  private async positionOf(id: string, { checkpoint }: WebhookState): Promise<Position> {
    const { stream, revision } = checkpoint ?? { stream: streamName(webhookStreams, id), revision: 0 };
    for await (const { position } of this.eventLog.read(stream, { from: revision, limit: 1 }))
      return position;
    // Its stream was erased. So was every message between it and the last one done with that the log still has.
    for await (const event of this.eventLog.read(streamName(webhookStreams, id), { backwards: true })) {
      const done = decodeEvent(webhookStreams, event);
      if (done.type === 'webhook-started') return event.position;
      if (done.type !== 'delivery-succeeded' && done.type !== 'delivery-abandoned') continue;
      for await (const { position } of this.eventLog.read(done.message.stream, {
        from: done.message.revision,
        limit: 1,
      }))
        return position;
    }
    throw new Error(`The log lacks the start of the webhook ${id}.`);
  }
}
