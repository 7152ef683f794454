import { randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { Mutex } from 'async-mutex';
import { Actors } from '../../access/index.js';
import { outlastOutage } from '../../contracts/outages.js';
import { BlobStore, categoryOf, idOf, Logger, Projector, type Metadata } from '../../event-sourcing/index.js';
import { Hosts, type Hold } from '../../hosts/index.js';
import { ConversationCommands } from '../conversation-commands.js';
import { conversationStreams } from '../domain/decider.js';
import { pendingEffects, type PendingEffect } from '../domain/runs/effects.js';
import type { Conversation } from '../domain/state/conversation.js';
import { recordEmergencyStop } from '../domain/stops/begin-stop.js';
import { readText } from '../projections/blob-content.js';
import { AllowRules, Conversations } from '../projections/conversations.js';
import { AlwaysAllow } from './always-allow.js';
import { LiveRuns } from './live-runs.js';

const EMERGENCY_PATIENCE_MS = 500;

interface Deliveries {
  handedOver: Set<string>;
  /** Reading a long prompt takes time, and an interrupt must not overtake it. */
  inOrder: Mutex;
}

/** Hands the hosts that have joined this server each pending effect of their conversations, once and in order. */
@Injectable()
export class Dispatcher {
  /** Each epoch of a host has its own, and so is handed again whatever the last may not have got. */
  private readonly deliveries = new WeakMap<Hold, Map<string, Deliveries>>();
  private readonly stopped = new AbortController();

  constructor(
    private readonly commands: ConversationCommands,
    private readonly conversations: Conversations,
    private readonly projector: Projector,
    private readonly hosts: Hosts,
    private readonly runs: LiveRuns,
    private readonly rules: AllowRules,
    private readonly alwaysAllow: AlwaysAllow,
    private readonly actors: Actors,
    private readonly blobs: BlobStore,
    private readonly log: Logger,
  ) {}

  start(): void {
    this.conversations.changes.subscribe(({ state }) => this.dispatch(state));
    this.hosts.changes.subscribe((host) => this.runs.on(host).forEach((one) => this.dispatch(one)));
    this.rules.changes.subscribe(() => this.conversations.running().forEach((one) => this.dispatch(one)));
    // A stopped stream can take no request, so nobody else could end its agent. Nor can it take the proof.
    this.projector.stops.subscribe(({ stream }) => {
      if (categoryOf(stream) !== conversationStreams.category) return;
      const conversation = this.conversations.lastReadable(idOf(stream))?.state;
      if (conversation) this.endUnlogged(conversation);
    });
  }

  stop(): void {
    this.stopped.abort();
  }

  /**
   * An agent may be the very reason that the log cannot be written, as when it keeps the disk full. So it is ended
   * even if the intent cannot be stored first. Tells whether that was stored in time.
   */
  async stopInEmergency(conversation: Conversation, metadata: Metadata): Promise<boolean> {
    const { id, binding } = conversation;
    const asked = { run: binding.execution, actor: metadata.actor, at: new Date().toISOString() };
    const record = (): Promise<boolean> =>
      this.commands
        .execute(id, metadata, (state, context) => recordEmergencyStop(state, asked, context))
        .then(() => true);
    if (!this.hosts.held(binding.scope.host)) return record();
    const recorded = outlastOutage(record, this.stopped.signal).catch((err: unknown) => {
      this.log.error({ err, conversation: id }, 'An emergency stop could not be logged');
      return false;
    });
    if (await Promise.race([recorded, delay(EMERGENCY_PATIENCE_MS, false)])) return true;
    this.log.warn({ conversation: id, ...asked }, 'An agent is ended before its stop could be logged');
    this.endUnlogged(conversation);
    return false;
  }

  private dispatch(conversation: Conversation | undefined): void {
    const hold = conversation && this.hosts.held(conversation.binding.scope.host);
    if (!hold || this.stopped.signal.aborted) return;
    const deliveries = this.deliveries.get(hold) ?? new Map<string, Deliveries>();
    this.deliveries.set(hold, deliveries);
    const pending = pendingEffects(conversation, hold.incarnation);
    if (conversation.binding.state === 'active')
      pending.push(...this.alwaysAllow.revocationsFor(conversation));
    if (conversation.binding.state === 'active' && conversation.run.incarnation === hold.incarnation)
      pending.unshift(this.audienceOf(conversation));
    const earlier = deliveries.get(conversation.id);
    const inOrder = earlier?.inOrder ?? new Mutex();
    for (const effect of pending.filter(({ id }) => !earlier?.handedOver.has(id))) {
      inOrder
        .runExclusive(() => this.handOver(hold, conversation, effect))
        .catch((err: unknown) =>
          this.log.error(
            { err, conversation: conversation.id, effect: effect.type },
            'An effect could not be handed to the host',
          ),
        );
    }
    if (pending.length === 0) deliveries.delete(conversation.id);
    else deliveries.set(conversation.id, { handedOver: new Set(pending.map(({ id }) => id)), inOrder });
  }

  /** A task's worker is attached, but reads no text as it comes. A worker with a person's token could be that person. */
  private audienceOf({ connections, worker }: Conversation): PendingEffect {
    const unreading = worker && this.actors.find(worker)?.role === 'service' ? worker : undefined;
    const watched = connections.some(({ state, actor }) => state === 'connected' && actor !== unreading);
    return { id: watched ? 'watched' : 'unwatched', type: 'set-watched', watched };
  }

  private async handOver(
    { calls }: Hold,
    { id, binding }: Conversation,
    effect: PendingEffect,
  ): Promise<void> {
    const address = { conversation: id, execution: binding.execution };
    if (effect.type !== 'prompt') {
      calls.perform({ ...address, ...effect });
      return;
    }
    const text = await outlastOutage(() => readText(this.blobs, effect.text), this.stopped.signal);
    // Model APIs refuse a lone surrogate, and a harness would keep sending it with every later prompt.
    calls.perform({ ...address, ...effect, text: text.toWellFormed() });
  }

  private endUnlogged({
    id: conversation,
    binding: { state, execution, cohortRef, scope },
  }: Conversation): void {
    if (state === 'stopped') return;
    const id = randomUUID();
    this.hosts
      .held(scope.host)
      ?.calls.perform({ id, type: 'force-stop', conversation, execution, cohortRef, stop: id });
  }
}
