import { auditTime, EMPTY, map, merge, tap, type Observable } from 'rxjs';
import { Routes, type Caller, type Handlers, type ProjectionSource } from '../../api/index.js';
import {
  Actor,
  DecklogError,
  HostInfo,
  MEMBERS,
  Seat,
  Workspace,
  type HostsOverview,
  type SeatOffer,
  type WorkspaceOffer,
} from '../../contracts/index.js';
import { answerCall } from '../../contracts/link/call-ends.js';
import { HOST_CALLS } from '../../contracts/link/host-calls.js';
import { requireValid } from '../../contracts/validation.js';
import type { Position } from '../../event-log/index.js';
import { Projector } from '../../event-sourcing/index.js';
import { Servers } from '../../servers/index.js';
import { Agents } from '../agents.js';
import { forgetHost, setDraining, type KnownHost } from '../domain/host.js';
import { Hosts, KnownHosts } from '../hosts.js';
import { Placements } from '../placements.js';
import { Relayed } from '../relay.js';

/** A busy server's counts change many times a second. */
const OVERVIEW_INTERVAL_MS = 250;
const DRAIN_BEGUN =
  "This agent's host is about to restart. A running turn goes on, and further prompts wait.";
const DRAIN_CANCELLED = "The restart of this agent's host is called off.";

@Routes()
export class HostRoutes {
  constructor(
    private readonly hosts: Hosts,
    private readonly roster: KnownHosts,
    private readonly servers: Servers,
    private readonly agents: Agents,
    private readonly placements: Placements,
    private readonly projector: Projector,
  ) {}

  readonly handlers: Handlers = {
    'GET seats': async ({ caller }) => ({ items: (await this.offersFor(caller)).seats }),
    'GET workspaces': async ({ caller }) => ({ items: (await this.offersFor(caller)).workspaces }),
    'GET hosts': async ({ caller }) => ({ items: await this.list(caller) }),
    'DELETE hosts/:id': async ({ caller, id }) => {
      const host = await this.find(caller, id);
      await this.hosts.record(id, caller.metadata, (known) => forgetHost(known, this.servers.isUp));
      return host;
    },
    'PUT hosts/:id/drain': ({ caller, id }) => this.setDraining(caller, id, true),
    'DELETE hosts/:id/drain': ({ caller, id }) => this.setDraining(caller, id, false),

    'GET /peer': () => ({ incarnation: this.servers.self.incarnation }),
    'POST /peer': ({ body }) => this.answerPeer(requireValid(Relayed, body, 'body')),
  };

  /**
   * The `hosts` of `/ws`. It is one item, since one event can change many hosts, and a seat is pooled from them all.
   * `work` tells of what may have changed the number of agents and turns.
   */
  source(viewer: Actor, work: Observable<{ position: Position }>): ProjectionSource {
    if (!MEMBERS.includes(viewer.role))
      throw new DecklogError('forbidden', `Hosts are for these roles: ${MEMBERS.join(', ')}.`);
    const isAdmin = viewer.role === 'admin';
    const latest = { id: 'all', position: this.projector.reached };
    return {
      changes: merge(this.roster.changes, this.servers.changes, isAdmin ? work : EMPTY).pipe(
        tap(({ position }) => (latest.position = Math.max(latest.position, position))),
        auditTime(OVERVIEW_INTERVAL_MS),
        map(() => ({ ...latest })),
      ),
      nextChange: (after) => (after < latest.position ? { ...latest } : undefined),
      presentValue: async (): Promise<HostsOverview> => ({
        hosts: isAdmin ? await this.list(viewer) : [],
        ...(await this.offersFor(viewer)),
      }),
    };
  }

  private async offersFor(viewer: Actor): Promise<Omit<HostsOverview, 'hosts'>> {
    const { seats, workspaces } = await this.placements.inventoryFor(viewer);
    return { seats: seats.map(listedSeat), workspaces: workspaces.map(listedWorkspace) };
  }

  private async list(caller: Actor): Promise<HostInfo[]> {
    return (await this.placements.offeringsFor(caller)).map(({ host: id, name, connected, inventory }) => {
      const host = this.hosts.known.get(id) as KnownHost;
      const leftWithServer = !connected && host.standing === 'joined';
      return {
        ...{ id, name, actor: host.actor, connected },
        since: (leftWithServer ? this.servers.known.get(host.server.id)?.since : undefined) ?? host.since,
        server: connected ? host.server.id : null,
        epoch: host.epoch,
        agents: this.agents.countOn(id),
        working: new Set([...this.agents.inTurnOn(id), ...this.hosts.attemptsOn(id)]).size,
        draining: host.draining,
        seats: inventory.seats.map(listedSeat),
        workspaces: inventory.workspaces.map(listedWorkspace),
      };
    });
  }

  private async find(caller: Caller, id: string): Promise<HostInfo> {
    const host = (await this.list(caller)).find((candidate) => candidate.id === id);
    if (!host) throw new DecklogError('not_found', 'There is no such host.');
    return host;
  }

  /**
   * The notices are also a fence. A dispatch that was decided before the drain is stored before the notice, or
   * conflicts with it and is decided again. So the answer's `working` misses no turn.
   */
  private async setDraining(caller: Caller, id: string, draining: boolean): Promise<HostInfo> {
    if ((await this.find(caller, id)).draining !== draining) {
      await this.hosts.record(id, caller.metadata, (host) => setDraining(host, draining));
      await this.agents.tell(id, draining ? DRAIN_BEGUN : DRAIN_CANCELLED, caller.metadata);
      await this.projector.reachHead();
    }
    return this.find(caller, id);
  }

  private async answerPeer({ call, signature }: Relayed): Promise<{ answer: unknown }> {
    await this.projector.reachHead();
    const isCurrent = call.to === this.servers.self.incarnation && Date.parse(call.notAfter) > Date.now();
    if (!isCurrent || !this.servers.isSignedBy(call.from, call, signature)) {
      // Not `unauthenticated`, which the other server's client would take to mean its own token.
      const remedy = "Check DECKLOG_PEER_URL on each server, and the servers' clocks.";
      throw new DecklogError('unavailable', 'The request is not a current one from another server.', remedy);
    }
    return {
      answer: await answerCall(HOST_CALLS, this.hosts.requireHeld(call.host).calls, call.method, call.args),
    };
  }
}

function listedSeat(offer: SeatOffer): Seat {
  const { users, engineDigest, configDigest, policyRevision, idleStopSeconds, ...seat } = offer;
  return seat;
}

function listedWorkspace(offer: WorkspaceOffer): Workspace {
  const { users, landers, checkSeconds, grants, sourceRootRef, worktreeSeconds, ...workspace } = offer;
  return workspace;
}
