import { Controller, Delete, Get, Param, Put } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { DecklogError, HostInfo, itemsOf } from '../../../libs/contracts/index.js';
import type { KnownHost } from '../../../libs/fleet/index.js';
import { CalledBy, type Caller } from '../access/access.guard.js';
import { ADMINS, Route } from '../http/route.js';
import { Drains } from './drains.js';
import { Hosts } from './hosts.js';
import { listedSeat, listedWorkspace } from './inventory.controller.js';
import { LiveRuns } from './live-runs.js';
import { Placements } from './placements.js';
import { Servers } from './servers/servers.js';

@ApiTags('Hosts')
@Controller('api/v1/hosts')
export class HostsController {
  constructor(
    private readonly hosts: Hosts,
    private readonly servers: Servers,
    private readonly runs: LiveRuns,
    private readonly placements: Placements,
    private readonly drains: Drains,
  ) {}

  @Get()
  @Route(ADMINS, 'List the hosts, with the seats and workspaces that each offers', itemsOf(HostInfo))
  async list(@CalledBy() caller: Caller): Promise<{ items: HostInfo[] }> {
    const offerings = await this.placements.offeringsFor(caller);
    return {
      items: offerings.map(({ host: id, name, connected, inventory }) => {
        const host = this.hosts.known.get(id) as KnownHost;
        const leftWithServer = !connected && host.standing === 'joined';
        return {
          ...{ id, name, actor: host.actor, connected },
          since: (leftWithServer ? this.servers.known.get(host.server.id)?.since : undefined) ?? host.since,
          server: connected ? host.server.id : null,
          epoch: host.epoch,
          agents: this.runs.countOn(id),
          working: this.drains.workOn(id),
          draining: host.draining,
          seats: inventory.seats.map(listedSeat),
          workspaces: inventory.workspaces.map(listedWorkspace),
        };
      }),
    };
  }

  @Delete(':id')
  @Route(ADMINS, 'Take a host that is away off the lists, until it joins again', HostInfo)
  async forget(@CalledBy() caller: Caller, @Param('id') id: string): Promise<HostInfo> {
    const host = await this.find(caller, id);
    await this.hosts.forget(id, caller.metadata);
    return host;
  }

  @Put(':id/drain')
  @Route(ADMINS, 'Give a host no new work until it restarts', HostInfo)
  async drain(@CalledBy() caller: Caller, @Param('id') id: string): Promise<HostInfo> {
    await this.find(caller, id);
    await this.drains.set(id, true, caller.metadata);
    return this.find(caller, id);
  }

  @Delete(':id/drain')
  @Route(ADMINS, 'Give a host work again', HostInfo)
  async cancelDrain(@CalledBy() caller: Caller, @Param('id') id: string): Promise<HostInfo> {
    await this.find(caller, id);
    await this.drains.set(id, false, caller.metadata);
    return this.find(caller, id);
  }

  private async find(caller: Caller, id: string): Promise<HostInfo> {
    const host = (await this.list(caller)).items.find((candidate) => candidate.id === id);
    if (!host) throw new DecklogError('not_found', 'There is no such host.');
    return host;
  }
}
