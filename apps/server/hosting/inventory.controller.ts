import { Controller, Get, Inject } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { HostInfo, itemsOf, Seat, Workspace, type Host } from '../../../libs/contracts/index.js';
import { CalledBy, type Caller } from '../access/access.guard.js';
import { ADMINS, MEMBERS, Route } from '../http/route.js';
import { HOST } from '../startup/resources.js';
import { Placements } from './placements.js';

@ApiTags('Seats and workspaces')
@Controller('api/v1')
export class InventoryController {
  constructor(
    private readonly placements: Placements,
    @Inject(HOST) private readonly host: Host,
  ) {}

  @Get('hosts')
  @Route(ADMINS, 'List the hosts, with the seats and workspaces that each offers', itemsOf(HostInfo))
  async hosts(@CalledBy() caller: Caller): Promise<{ items: HostInfo[] }> {
    const [seats, workspaces] = await Promise.all([this.seats(caller), this.workspaces(caller)]);
    return {
      items: [{ id: this.host.id, connected: true, seats: seats.items, workspaces: workspaces.items }],
    };
  }

  @Get('seats')
  @Route(MEMBERS, 'List the seats that you may use, and whether each is ready', itemsOf(Seat))
  async seats(@CalledBy() caller: Caller): Promise<{ items: Seat[] }> {
    const { seats } = await this.placements.inventoryFor(caller);
    return {
      items: seats.map(
        ({ users, engineDigest, configDigest, policyRevision, idleStopSeconds, ...seat }) => seat,
      ),
    };
  }

  @Get('workspaces')
  @Route(MEMBERS, 'List the workspaces that you may use, and whether each is ready', itemsOf(Workspace))
  async workspaces(@CalledBy() caller: Caller): Promise<{ items: Workspace[] }> {
    const { workspaces } = await this.placements.inventoryFor(caller);
    return {
      items: workspaces.map(({ users, grants, sourceRootRef, worktreeSeconds, ...workspace }) => workspace),
    };
  }
}
