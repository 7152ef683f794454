import { Injectable } from '@nestjs/common';
import { Subject } from 'rxjs';
import { DecklogError, type Scope, type SeatOffer, type WorkspaceOffer } from '../contracts/index.js';
import { callerOf } from '../contracts/link/call-ends.js';
import { HOST_CALLS, type HolderCalls, type HostCalls } from '../contracts/link/host-calls.js';
import { isOutage } from '../contracts/outages.js';
import {
  CommandBus,
  Logger,
  Process,
  Projection,
  Roster,
  systemMetadata,
  type Metadata,
} from '../event-sourcing/index.js';
import { Servers } from '../servers/index.js';
import {
  hostStreams,
  isInEpoch,
  joinHost,
  leaveHost,
  offerInventory,
  type HostArrival,
  type HostEvent,
  type KnownHost,
} from './domain/host.js';
import type { Offering } from './domain/pool.js';
import { relay } from './relay.js';

const INVENTORY_INTERVAL_MS = 10_000;
const RELAY_LIFETIME_MS = 60_000;

/** Null under `--no-host`. Work on a host goes through `Hosts`, which reaches every one. */
export const BUILT_IN_HOST = Symbol('built-in host');

@Projection({ name: 'hosts', version: 1 })
export class KnownHosts extends Roster<KnownHost | null, HostEvent> {
  readonly decider = hostStreams;
}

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
export class Hosts extends Process {
  /** The id of each host that may have come, gone or moved. */
  readonly changes = new Subject<string>();
  private readonly holds = new Map<string, Hold>();
  /** The task attempts that a host's drain waits for, each by its conversation's id. The tasks supply it. */
  attemptsOn: (host: string) => string[] = () => [];

  constructor(
    private readonly servers: Servers,
    private readonly roster: KnownHosts,
    private readonly commands: CommandBus,
    log: Logger,
  ) {
    super(log);
    roster.changes.subscribe(({ id }) => this.review(id));
    servers.changes.subscribe((change) => {
      for (const [id, { server }] of this.known) if (server.id === change.id) this.review(id);
    });
    void this.repeat(INVENTORY_INTERVAL_MS, () => this.holds.forEach((hold) => this.refreshInventory(hold)));
  }

  get known(): ReadonlyMap<string, KnownHost> {
    return this.roster.all;
  }

  /** A conversation's seat and workspace, as its host last offered them. */
  offersAt({ host, seat, workspace }: Scope): { seat?: SeatOffer; workspace?: WorkspaceOffer } {
    const { seats, workspaces } = this.known.get(host)?.inventory ?? {};
    return {
      seat: seats?.find(({ id }) => id === seat),
      workspace: workspaces?.find(({ id }) => id === workspace),
    };
  }

  /** Those that are not forgotten, oldest first. */
  offerings(): Offering[] {
    return [...this.known]
      .filter(([, { standing }]) => standing !== 'forgotten')
      .map(([host, known]) => ({ ...known, host, connected: this.isConnected(host) }));
  }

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

  reachOf(id: string): { state: 'held'; incarnation: string } | { state: 'elsewhere' | 'away' } {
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

  /** Resolves once the log has what the host offers now. */
  async reload(id: string, metadata: Metadata): ReturnType<HostCalls['reload']> {
    const { epoch = 0 } = this.known.get(id) ?? {};
    const outcome = await this.ask(id).reload();
    // The file is in force by now, and the next refresh would make up for a failure here.
    await this.ask(id)
      .inventory()
      .then((inventory) => this.record(id, metadata, (host) => offerInventory(host, epoch, inventory)))
      .catch((err: unknown) =>
        this.log.warn({ err, host: id }, "A host's new inventory could not be logged"),
      );
    return outcome;
  }

  /** A folder can vanish, or a harness be installed, while the host runs. */
  private refreshInventory({ id, epoch, calls }: Hold): void {
    const refresh = async (): Promise<void> => {
      const inventory = await calls.inventory();
      const decide = (host: KnownHost | null): HostEvent[] => offerInventory(host, epoch, inventory);
      if (decide(this.known.get(id) ?? null).length > 0)
        await this.record(id, systemMetadata('server'), decide);
    };
    refresh().catch((err: unknown) => {
      if (!isOutage(err)) this.log.warn({ err, host: id }, "A host's inventory could not be refreshed");
    });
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

  async record(
    id: string,
    metadata: Metadata,
    decide: (host: KnownHost | null) => HostEvent[],
  ): Promise<KnownHost | null> {
    return (await this.commands.execute(this.roster, id, metadata, decide)).state;
  }
}
