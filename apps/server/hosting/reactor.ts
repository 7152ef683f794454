import { setTimeout as delay } from 'node:timers/promises';
import { Inject, Injectable, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import type { Logger } from 'pino';
import type { Host } from '../../../libs/contracts/index.js';
import {
  forceStopUnasked,
  nextDutyAt,
  performDueDuty,
  type Conversation,
} from '../../../libs/conversations/index.js';
import { BlobStore } from '../../../libs/event-sourcing/index.js';
import { systemOrigin } from '../access/system-origin.js';
import { ConversationCommands } from '../conversations/conversation-commands.js';
import { HOST, LOGGER } from '../startup/resources.js';
import { ReadModels } from '../storage/read-models.js';
import { EffectCourier } from './effect-courier.js';
import { ObservationIntake } from './observation-intake.js';
import { RETRY_DELAY_MS } from './outlast-outage.js';
import { Placements } from './placements.js';

/** Well under the longest delay that a timer can hold. A duty further off is looked at again then. */
const MAX_TIMER_MS = 24 * 60 * 60 * 1000;
const SHUTDOWN_PATIENCE_MS = 15_000;

/** Acts on what the log says: it gives the host its effects, and performs each conversation's duties when they fall due. */
@Injectable()
export class Reactor implements OnApplicationBootstrap, OnModuleDestroy {
  private readonly timers = new Map<string, NodeJS.Timeout>();
  private readonly performing = new Set<string>();
  private readonly stopped = new AbortController();
  private readonly courier: EffectCourier;

  constructor(
    private readonly commands: ConversationCommands,
    private readonly readModels: ReadModels,
    private readonly intake: ObservationIntake,
    private readonly placements: Placements,
    blobs: BlobStore,
    @Inject(HOST) private readonly host: Host,
    @Inject(LOGGER) private readonly log: Logger,
  ) {
    this.courier = new EffectCourier(host, blobs, log, this.stopped.signal);
  }

  /** Runs before the port opens, so no client finds admission open on a run that died with the last server. */
  async onApplicationBootstrap(): Promise<void> {
    const { conversations } = this.readModels;
    this.host.connect(this.intake);
    conversations.projection.changes.subscribe(({ conversation, minor }) => {
      if (minor || this.stopped.signal.aborted) return;
      this.courier.deliver(conversation);
      this.schedule(conversation.id);
    });
    await Promise.all(conversations.listings.wakeful().map((id) => this.performDuties(id)));
  }

  async onModuleDestroy(): Promise<void> {
    this.placements.close();
    const stopping = Promise.allSettled(this.runsHere().map(({ id }) => this.stopRun(id)));
    await Promise.race([stopping, delay(SHUTDOWN_PATIENCE_MS, undefined, { ref: false })]);
    this.stopped.abort();
    for (const timer of this.timers.values()) clearTimeout(timer);
    this.intake.stopWaitingForLog();
    await this.host.close();
  }

  private schedule(id: string, minimumDelayMs = 0): void {
    clearTimeout(this.timers.get(id));
    this.timers.delete(id);
    const dueInMs = this.dueInMs(id);
    if (dueInMs === Infinity || this.performing.has(id) || this.stopped.signal.aborted) return;
    const waitMs = Math.min(Math.max(dueInMs, minimumDelayMs), MAX_TIMER_MS);
    this.timers.set(
      id,
      setTimeout(() => void this.performDuties(id), waitMs),
    );
  }

  private async performDuties(id: string): Promise<void> {
    let pauseMs = 0;
    this.performing.add(id);
    try {
      while (this.dueInMs(id) <= 0 && !this.stopped.signal.aborted) {
        const { position } = await this.commands.execute(
          id,
          systemOrigin('reactor'),
          (conversation, moment) => performDueDuty(conversation, this.host, moment),
        );
        await this.readModels.runner.reach(position);
      }
    } catch (err) {
      this.log.warn({ err, conversation: id }, 'A duty could not be performed, and will be tried again');
      pauseMs = RETRY_DELAY_MS;
    }
    this.performing.delete(id);
    this.schedule(id, pauseMs);
  }

  private dueInMs(id: string): number {
    const latest = this.readModels.conversations.latest(id);
    return latest ? nextDutyAt(latest.conversation, this.host) - Date.now() : Infinity;
  }

  private runsHere(): Conversation[] {
    const { conversations } = this.readModels;
    return conversations.listings
      .wakeful()
      .flatMap((id) => conversations.latest(id)?.conversation ?? [])
      .filter(({ binding }) => binding.scope.host === this.host.id && binding.state !== 'stopped');
  }

  private async stopRun(id: string): Promise<void> {
    const { position } = await this.commands.execute(id, systemOrigin('server'), (conversation, moment) =>
      forceStopUnasked(conversation, 'server-stopping', moment),
    );
    await this.readModels.runner.reach(position);
    await this.readModels.conversations.until(id, ({ binding }) => binding.state !== 'stopping');
  }
}
