import { randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { Inject, Injectable } from '@nestjs/common';
import type { Logger } from 'pino';
import {
  conversationStreams,
  forceStopUnasked,
  nextCommandAt,
  decideDueCommand,
  recordEmergencyStop,
  type Conversation,
  type ClusterView,
} from '../../../libs/conversations/index.js';
import { BlobStore, type Metadata } from '../../../libs/event-sourcing/index.js';
import { systemMetadata } from '../access/system-metadata.js';
import { ConversationCommands } from '../conversations/conversation-commands.js';
import { LOGGER } from '../startup/resources.js';
import { ReadModels } from '../storage/read-models.js';
import { Drains } from './drains.js';
import { EffectCourier } from './effect-courier.js';
import { Hosts, type Hold } from './hosts.js';
import { LiveRuns } from './live-runs.js';
import { outlastOutage, RETRY_DELAY_MS } from './outlast-outage.js';

/** Well under the longest delay that a timer can hold. A duty further off is looked at again then. */
const MAX_TIMER_MS = 24 * 60 * 60 * 1000;
const EMERGENCY_PATIENCE_MS = 500;

/**
 * Acts on what the log says: it gives the hosts that this server holds their effects, and performs each
 * conversation's duties when they fall due. Where several servers see one due, the first append settles it.
 */
@Injectable()
export class Reactor {
  private readonly timers = new Map<string, NodeJS.Timeout>();
  private readonly performing = new Map<string, Promise<void>>();
  private readonly couriers = new WeakMap<Hold, EffectCourier>();
  private readonly stopped = new AbortController();
  private readonly cluster: ClusterView;

  constructor(
    private readonly commands: ConversationCommands,
    private readonly readModels: ReadModels,
    private readonly hosts: Hosts,
    private readonly runs: LiveRuns,
    private readonly blobs: BlobStore,
    @Inject(LOGGER) private readonly log: Logger,
    drains: Drains,
  ) {
    this.cluster = {
      ...hosts.cluster,
      holdsPromptsOf: (conversation) => drains.holdsPromptsOf(conversation),
    };
  }

  /** Resolves once the duties that were due have been performed. */
  async start(): Promise<void> {
    const { conversations, servers } = this.readModels;
    conversations.projection.changes.subscribe(({ conversation, minor }) => {
      if (!minor) this.react(conversation);
    });
    this.hosts.changes.subscribe((host) => {
      for (const conversation of this.runs.on(host)) this.react(conversation);
    });
    servers.projection.changes.subscribe(({ before, state }) => {
      const hasEnded = state?.standing === 'gone' || before?.incarnation !== state?.incarnation;
      if (hasEnded) for (const id of conversations.listings.wakeful()) this.schedule(id);
    });
    this.readModels.stops.subscribe(({ stream }) => this.endAgentOf(stream));
    await Promise.all(conversations.listings.wakeful().map((id) => this.performDuties(id)));
  }

  stop(): void {
    this.stopped.abort();
    for (const timer of this.timers.values()) clearTimeout(timer);
  }

  /** Performs what is due on a host's runs now, and not when their timers fire. */
  async settle(host: string): Promise<void> {
    await Promise.all(this.runs.on(host).map(({ id }) => this.performDuties(id)));
  }

  async stopRunsOn(host: string, cause: 'server-stopping' | 'host-stopping'): Promise<void> {
    const stop = async ({ id }: Conversation): Promise<void> => {
      const { position } = await this.commands.execute(
        id,
        systemMetadata('server'),
        (conversation, context) => forceStopUnasked(conversation, cause, context),
      );
      await this.readModels.runner.reach(position);
      await this.readModels.conversations.until(id, ({ binding }) => binding.state !== 'stopping');
    };
    await Promise.allSettled(this.runs.on(host).map(stop));
  }

  /**
   * An agent may be the very reason that the log cannot be written, as when it keeps the disk full. So it is ended
   * even if the intent cannot be stored first. Tells whether that was stored in time.
   */
  async stopInEmergency({ id, binding }: Conversation, metadata: Metadata): Promise<boolean> {
    const asked = { execution: binding.execution, actor: metadata.actor, at: new Date().toISOString() };
    const record = async (): Promise<true> => {
      const { position } = await this.commands.execute(id, metadata, (conversation, context) =>
        recordEmergencyStop(conversation, asked, context),
      );
      await this.readModels.runner.reach(position);
      return true;
    };
    if (!this.hosts.held(binding.scope.host)) return record();
    const recorded = outlastOutage(record, this.stopped.signal).catch((err: unknown) => {
      this.log.error({ err, conversation: id }, 'An emergency stop could not be logged');
      return false;
    });
    if (await Promise.race([recorded, delay(EMERGENCY_PATIENCE_MS, false)])) return true;
    this.log.warn({ conversation: id, ...asked }, 'An agent is ended before its stop could be logged');
    this.endUnlogged(id, binding);
    return false;
  }

  private react(conversation: Conversation): void {
    if (this.stopped.signal.aborted) return;
    const hold = this.hosts.held(conversation.binding.scope.host);
    if (hold) this.courierOf(hold).deliver(conversation);
    this.schedule(conversation.id);
  }

  /** A stopped stream can take no request, so nobody else could end its agent. Nor can it take the proof. */
  private endAgentOf(stream: string): void {
    const prefix = `${conversationStreams.category}-`;
    if (!stream.startsWith(prefix)) return;
    const conversation = stream.slice(prefix.length);
    const binding = this.readModels.conversations.projection.lastReadable(conversation)?.state?.binding;
    if (binding) this.endUnlogged(conversation, binding);
  }

  private endUnlogged(
    conversation: string,
    { state, execution, cohortRef, scope }: Conversation['binding'],
  ): void {
    if (state === 'stopped') return;
    const id = randomUUID();
    this.hosts
      .held(scope.host)
      ?.calls.perform({ id, type: 'force-stop', conversation, execution, cohortRef, stop: id });
  }

  /** Each epoch has its own, which hands over again whatever the last may not have got through. */
  private courierOf(hold: Hold): EffectCourier {
    const courier =
      this.couriers.get(hold) ?? new EffectCourier(hold, this.blobs, this.log, this.stopped.signal);
    this.couriers.set(hold, courier);
    return courier;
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

  private performDuties(id: string): Promise<void> {
    const performing =
      this.performing.get(id) ??
      this.performWhileDue(id).then((pauseMs) => {
        this.performing.delete(id);
        this.schedule(id, pauseMs);
      });
    this.performing.set(id, performing);
    return performing;
  }

  /** Gives the pause before the next try. */
  private async performWhileDue(id: string): Promise<number> {
    const { runner } = this.readModels;
    try {
      while (this.dueInMs(id) <= 0 && !this.stopped.signal.aborted) {
        const { position } = await this.commands.executeWithLookups(
          id,
          systemMetadata('reactor'),
          async (durable, context) => {
            // This is the fence. What a later epoch did here comes after its join in the log, so a server that is
            // level with this state knows if it has been replaced, and its append fails if the state moves on.
            await runner.reach(durable.position);
            return decideDueCommand(durable.conversation, this.cluster, context);
          },
        );
        await runner.reach(position);
      }
      return 0;
    } catch (err) {
      this.log.warn({ err, conversation: id }, 'A duty could not be performed, and will be tried again');
      return RETRY_DELAY_MS;
    }
  }

  private dueInMs(id: string): number {
    const latest = this.readModels.conversations.latest(id);
    return latest ? nextCommandAt(latest.conversation, this.cluster) - Date.now() : Infinity;
  }
}
