import { Inject, Injectable } from '@nestjs/common';
import { DecklogError, type Actor, type Binding, type Host, type Inventory } from '../contracts/index.js';
import { isOutage } from '../contracts/outages.js';
import { Settings, VARIABLES } from '../settings/index.js';
import { Agents } from './agents.js';
import { choiceOn, choose, offeredTo, pooled, type Offering, type Placement } from './domain/pool.js';
import { BUILT_IN_HOST, Hosts } from './hosts.js';

/** Finds where a run can start. `Hosts.ask` then reaches that host. */
@Injectable()
export class Placements {
  private closed = false;
  /** The starts that have been let in, and that the read models may not show yet. */
  private readonly starting = new Set<{ host: string; conversation: string }>();

  constructor(
    private readonly hosts: Hosts,
    private readonly agents: Agents,
    @Inject(BUILT_IN_HOST) private readonly builtIn: Host | null,
    private readonly settings: Settings,
  ) {}

  /** What each host offers the actor: this server's own first, then the oldest. */
  async offeringsFor(actor: Actor, { despiteDrains = false } = {}): Promise<Offering[]> {
    const own = await this.builtIn?.inventory();
    return this.hosts
      .offerings()
      .map(({ draining, inventory, ...offering }) => ({
        ...offering,
        draining: draining && !despiteDrains,
        inventory: own && this.isBuiltIn(offering.host) ? own : inventory,
      }))
      .sort((first, second) => Number(this.isBuiltIn(second.host)) - Number(this.isBuiltIn(first.host)))
      .map((offering) => offeredTo(actor, offering));
  }

  async inventoryFor(actor: Actor): Promise<Inventory> {
    return pooled(await this.offeringsFor(actor));
  }

  async require(actor: Actor, seat: string, workspace: string, onlyHost?: string): Promise<Placement> {
    const offerings = (await this.byPreference(actor)).filter(({ host }) => host === (onlyHost ?? host));
    offerings.sort((first, second) => Number(this.isFull(first.host)) - Number(this.isFull(second.host)));
    return this.unlessClosed(choose(offerings, seat, workspace));
  }

  /** A drain waits for the attempts that were claimed before it, so it lets in one that has nowhere else to go. */
  requireForAttempt(actor: Actor, seat: string, workspace: string): Promise<Placement> {
    return this.require(actor, seat, workspace).catch(async () =>
      this.unlessClosed(choose(await this.offeringsFor(actor, { despiteDrains: true }), seat, workspace)),
    );
  }

  isFull(host: string): boolean {
    const unseen = [...this.starting].filter(
      (start) => start.host === host && !this.agents.isOn(host, start.conversation),
    );
    return this.agents.countOn(host) + unseen.length >= this.settings.maxAgentsPerHost;
  }

  /** Holds a place on the host while a run is being stored, so that a burst of starts cannot pass the limit. */
  async withRoom<Result>(
    { host }: Placement,
    conversation: string,
    reserve: () => Promise<Result>,
  ): Promise<Result> {
    if (this.isFull(host)) {
      throw new DecklogError(
        'busy',
        `The host is running ${this.settings.maxAgentsPerHost} agents, which is all that it may.`,
        `Stop or archive a conversation, or ask the operator to raise ${VARIABLES.maxAgentsPerHost}.`,
      );
    }
    const start = { host, conversation };
    this.starting.add(start);
    try {
      return await reserve();
    } finally {
      this.starting.delete(start);
    }
  }

  /** For work that needs no seat. If no host has the workspace ready, it is one that may yet. */
  async hostOfWorkspace(actor: Actor, workspace: string): Promise<string> {
    const offerings = await this.byPreference(actor);
    const offer = pooled(offerings).workspaces.find(({ id }) => id === workspace);
    const offering = offer && offerings.find(({ inventory }) => inventory.workspaces.includes(offer));
    if (offering) return offering.host;
    throw new DecklogError('not_found', `There is no workspace ${workspace} that ${actor.id} may use.`);
  }

  /** Has a host of the workspace fetch the ref, and refuses one that is unknown. */
  async requireRef(actor: Actor, workspace: string, ref: string): Promise<void> {
    await this.hosts.ask(await this.hostOfWorkspace(actor, workspace)).checkRef({ workspace, ref });
  }

  async forRecovery(
    { scope, nativeSession }: Binding,
    creator: Actor,
  ): Promise<{ placement: Placement; nativeSessionExists: boolean } | undefined> {
    const offering = (await this.offeringsFor(creator)).find(({ host }) => host === scope.host);
    const placement = offering && choiceOn(offering, scope.seat, scope.workspace);
    if (!placement) return undefined;
    try {
      const nativeSessionExists = await this.hosts
        .ask(scope.host)
        .hasNativeSession(scope.seat, nativeSession);
      return { nativeSessionExists, placement: this.unlessClosed(placement) };
    } catch (error) {
      if (isOutage(error) && !this.closed) return undefined;
      throw error;
    }
  }

  /** From now on no run is placed, so that none starts behind the server's last stops. */
  close(): void {
    this.closed = true;
  }

  /** A host that joins must not change what `main` means on a server that has its own. */
  private async byPreference(actor: Actor): Promise<Offering[]> {
    const load = ({ host }: Offering): number => (this.isBuiltIn(host) ? -1 : this.agents.countOn(host));
    return (await this.offeringsFor(actor)).sort((first, second) => load(first) - load(second));
  }

  private isBuiltIn(host: string): boolean {
    return host === this.builtIn?.id;
  }

  private unlessClosed(placement: Placement): Placement {
    if (this.closed)
      throw new DecklogError('unavailable', 'The server is stopping.', 'Try again once it is back.');
    return placement;
  }
}
