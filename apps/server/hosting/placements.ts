import { Inject, Injectable } from '@nestjs/common';
import {
  DecklogError,
  type Actor,
  type Binding,
  type Host,
  type Inventory,
  type SeatOffer,
  type WorkspaceOffer,
} from '../../../libs/contracts/index.js';
import type { Placement } from '../../../libs/conversations/index.js';
import { HOST } from '../startup/resources.js';

/** Finds where a run can start. */
@Injectable()
export class Placements {
  private closed = false;

  constructor(@Inject(HOST) private readonly host: Host) {}

  async inventoryFor(actor: Actor): Promise<Inventory> {
    const mayUse = ({ users }: SeatOffer | WorkspaceOffer): boolean =>
      actor.role === 'admin' || users === null || users.includes(actor.id);
    const { seats, workspaces } = await this.host.inventory();
    return { seats: seats.filter(mayUse), workspaces: workspaces.filter(mayUse) };
  }

  async require(actor: Actor, seat: string, workspace: string): Promise<Placement> {
    const { seats, workspaces } = await this.inventoryFor(actor);
    return this.place(requireReady('seat', seat, seats), requireReady('workspace', workspace, workspaces));
  }

  async forRecovery({
    scope,
    nativeSession,
  }: Binding): Promise<{ placement: Placement; nativeSessionExists: boolean } | undefined> {
    const { seats, workspaces } = await this.host.inventory();
    const seat = seats.find(({ id }) => id === scope.seat);
    const workspace = workspaces.find(({ id }) => id === scope.workspace);
    if (scope.host !== this.host.id || !seat?.ready || !workspace?.ready) return undefined;
    return {
      nativeSessionExists: await this.host.hasNativeSession(seat.id, nativeSession),
      placement: this.place(seat, workspace),
    };
  }

  /** From now on no run is placed, so that none starts behind the server's last stops. */
  close(): void {
    this.closed = true;
  }

  private place(seat: SeatOffer, workspace: WorkspaceOffer): Placement {
    if (this.closed)
      throw new DecklogError('unavailable', 'The server is stopping.', 'Try again once it is back.');
    return { host: this.host.id, incarnation: this.host.incarnation, seat, workspace };
  }
}

function requireReady<Offer extends SeatOffer | WorkspaceOffer>(
  kind: string,
  id: string,
  offers: Offer[],
): Offer {
  const offer = offers.find((candidate) => candidate.id === id);
  if (!offer) {
    const others = offers.map((other) => other.id).join(', ');
    throw new DecklogError(
      'not_found',
      `There is no ${kind} ${id} that you may use.`,
      others ? `Choose from: ${others}.` : 'Ask an admin for one.',
    );
  }
  if (!offer.ready)
    throw new DecklogError(
      'refused',
      `The ${kind} ${id} is not ready. ${offer.problem ?? ''}`,
      offer.remedy ?? undefined,
    );
  return offer;
}
