import { Inject, Injectable } from '@nestjs/common';
import type { Logger } from 'pino';
import { Subject } from 'rxjs';
import { DecklogError } from '../../../libs/contracts/index.js';
import { callerOf } from '../../../libs/contracts/link/call-table.js';
import { HOST_CALLS, type HolderCalls, type HostCalls } from '../../../libs/contracts/link/host-calls.js';
import type { HostReach, ClusterView } from '../../../libs/conversations/index.js';
import type { EventLog } from '../../../libs/event-log/index.js';
import { CommandLoop, type Metadata } from '../../../libs/event-sourcing/index.js';
import {
  forgetHost,
  hostStreams,
  isInEpoch,
  joinHost,
  leaveHost,
  offerInventory,
  setDraining,
  type HostArrival,
  type HostEvent,
  type KnownHost,
} from '../../../libs/fleet/index.js';
import { systemMetadata } from '../access/system-metadata.js';
import { EVENT_LOG, LOGGER } from '../startup/resources.js';
import { ReadModels } from '../storage/read-models.js';
import { isOutage } from './outlast-outage.js';
import { relay } from './servers/peer-calls.js';
import { Servers } from './servers/servers.js';

const INVENTORY_INTERVAL_MS = 10_000;
const RELAY_LIFETIME_MS = 60_000;

/** A host that has joined this server, for one epoch. */
export interface Hold {
  id: string;
  incarnation: string;
  epoch: number;
  calls: HolderCalls;
  /** False until what it did while it was away is in the log. */
  isResumed: boolean;
  /** Called when the log shows that the epoch is over. */
  onSuperseded(): void;
}

/** Every host, and the way to each: directly if it has joined this server, and else through the one that it has. */
@Injectable()
export class Hosts {
  /** The id of each host that may have come, gone or moved. */
  readonly changes = new Subject<string>();
  private readonly holds = new Map<string, Hold>();
  private readonly loop: CommandLoop<KnownHost | null, HostEvent>;

  constructor(
    private readonly servers: Servers,
    private readonly readModels: ReadModels,
    @Inject(EVENT_LOG) eventLog: EventLog,
    @Inject(LOGGER) private readonly log: Logger,
  ) {
    this.loop = new CommandLoop(eventLog, hostStreams, readModels.hosts.projection);
    readModels.hosts.projection.changes.subscribe(({ id }) => this.review(id));
    readModels.servers.projection.changes.subscribe((change) => {
      for (const [id, { server }] of this.known) if (server.id === change.id) this.review(id);
    });
  }

  get known(): ReadonlyMap<string, KnownHost> {
    return this.readModels.hosts.members;
  }

  /** It is right for a conversation only while the read models are level with that conversation's state. */
  readonly cluster: Omit<ClusterView, 'holdsPromptsOf'> = {
    reachOf: (id) => this.reachOf(id),
    isServerUp: (server) => this.servers.isUp(server),
  };

  isConnected(id: string): boolean {
    const host = this.known.get(id);
    return host?.standing === 'joined' && this.servers.isUp(host.server);
  }

  /** Gives nothing unless this server is the one to act for the host. */
  held(id: string): Hold | undefined {
    const hold = this.holds.get(id);
    return hold?.isResumed && this.isConnected(id) ? hold : undefined;
  }

  requireHeld(id: string): Hold {
    const hold = this.holds.get(id);
    if (!hold) throw this.away(id);
    return hold;
  }

  /** Works on any server. Each call is refused as `unavailable` while the host is away. */
  ask(id: string): HostCalls {
    return this.holds.get(id)?.calls ?? callerOf(HOST_CALLS, (method, args) => this.relay(id, method, args));
  }

  async join(
    id: string,
    arrival: Omit<HostArrival, 'server'>,
    link: Pick<Hold, 'calls' | 'onSuperseded'>,
  ): Promise<Hold> {
    const { incarnation, actor } = arrival;
    const metadata = { ...systemMetadata('server'), ...(actor !== null && { actor }) };
    const joined = await this.record(id, metadata, (host) =>
      joinHost(host, { ...arrival, server: this.servers.self }),
    );
    const hold: Hold = { ...link, id, incarnation, epoch: joined?.epoch ?? 0, isResumed: false };
    if (!isInEpoch(this.known.get(id), hold.epoch))
      throw new DecklogError('busy', 'The host has joined again meanwhile.');
    this.holds.set(id, hold);
    this.followInventory(hold);
    this.changes.next(id);
    return hold;
  }

  resume(hold: Hold): void {
    hold.isResumed = true;
    this.changes.next(hold.id);
  }

  /** Safe to repeat. */
  async release(hold: Hold): Promise<void> {
    if (this.holds.get(hold.id) === hold) this.holds.delete(hold.id);
    await this.record(hold.id, systemMetadata('server'), (host) => leaveHost(host, hold.epoch));
  }

  async forget(id: string, metadata: Metadata): Promise<void> {
    await this.record(id, metadata, (host) => forgetHost(host, this.servers.isUp));
  }

  async setDraining(id: string, draining: boolean, metadata: Metadata): Promise<void> {
    await this.record(id, metadata, (host) => setDraining(host, draining));
  }

  private reachOf(id: string): HostReach {
    if (!this.isConnected(id)) return { state: 'away' };
    const hold = this.holds.get(id);
    if (!hold) return { state: 'elsewhere' };
    return hold.isResumed ? { state: 'held', incarnation: hold.incarnation } : { state: 'away' };
  }

  private review(id: string): void {
    const hold = this.holds.get(id);
    if (hold && !isInEpoch(this.known.get(id), hold.epoch)) {
      this.holds.delete(id);
      hold.onSuperseded();
    }
    this.changes.next(id);
  }

  /** A folder can vanish, or a harness be installed, while the host runs. */
  private followInventory(hold: Hold): void {
    const refresh = async (): Promise<void> => {
      const inventory = await hold.calls.inventory();
      const decide = (host: KnownHost | null): HostEvent[] => offerInventory(host, hold.epoch, inventory);
      if (decide(this.known.get(hold.id) ?? null).length > 0)
        await this.record(hold.id, systemMetadata('server'), decide);
    };
    const timer = setInterval(() => {
      if (this.holds.get(hold.id) !== hold) clearInterval(timer);
      else
        refresh().catch((err: unknown) => {
          if (!isOutage(err))
            this.log.warn({ err, host: hold.id }, "A host's inventory could not be refreshed");
        });
    }, INVENTORY_INTERVAL_MS).unref();
  }

  private async relay(id: string, method: string, args: unknown[]): Promise<unknown> {
    const host = this.known.get(id);
    const url = host && this.servers.known.get(host.server.id)?.url;
    if (!url || !this.isConnected(id) || host.server.id === this.servers.self.id) throw this.away(id);
    const notAfter = new Date(Date.now() + RELAY_LIFETIME_MS).toISOString();
    const call = {
      from: this.servers.self.id,
      to: host.server.incarnation,
      notAfter,
      host: id,
      method,
      args,
    };
    // A server that has frozen never answers, but its hosts soon move or are seen to be away.
    const moved = new AbortController();
    const watching = this.changes.subscribe(() => {
      if (!this.isConnected(id) || !isInEpoch(this.known.get(id), host.epoch)) moved.abort();
    });
    return relay(url, { call, signature: this.servers.sign(call) }, moved.signal).finally(() =>
      watching.unsubscribe(),
    );
  }

  private away(id: string): DecklogError {
    const name = this.known.get(id)?.name ?? id;
    return new DecklogError(
      'unavailable',
      `The host ${name} is not connected.`,
      'Try again once it is back.',
    );
  }

  private async record(
    id: string,
    metadata: Metadata,
    decide: (host: KnownHost | null) => HostEvent[],
  ): Promise<KnownHost | null> {
    const { state, position } = await this.loop.execute(id, metadata, decide);
    await this.readModels.runner.reach(position);
    return state;
  }
}
