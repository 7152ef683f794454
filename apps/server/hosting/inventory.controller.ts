import { Controller, Get } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import {
  itemsOf,
  Seat,
  Workspace,
  type SeatOffer,
  type WorkspaceOffer,
} from '../../../libs/contracts/index.js';
import { CalledBy, type Caller } from '../access/access.guard.js';
import { MEMBERS, Route } from '../http/route.js';
import { Placements } from './placements.js';

@ApiTags('Seats and workspaces')
@Controller('api/v1')
export class InventoryController {
  constructor(private readonly placements: Placements) {}

  @Get('seats')
  @Route(MEMBERS, 'List the seats that you may use, and whether each is ready', itemsOf(Seat))
  async seats(@CalledBy() caller: Caller): Promise<{ items: Seat[] }> {
    return { items: (await this.placements.inventoryFor(caller)).seats.map(listedSeat) };
  }

  @Get('workspaces')
  @Route(MEMBERS, 'List the workspaces that you may use, and whether each is ready', itemsOf(Workspace))
  async workspaces(@CalledBy() caller: Caller): Promise<{ items: Workspace[] }> {
    return { items: (await this.placements.inventoryFor(caller)).workspaces.map(listedWorkspace) };
  }
}

export function listedSeat({
  users,
  engineDigest,
  configDigest,
  policyRevision,
  idleStopSeconds,
  ...seat
}: SeatOffer): Seat {
  return seat;
}

export function listedWorkspace({
  users,
  grants,
  sourceRootRef,
  worktreeSeconds,
  ...workspace
}: WorkspaceOffer): Workspace {
  return workspace;
}
