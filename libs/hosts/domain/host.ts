import { digestOf } from '../../contracts/digest.js';
import { DecklogError, type Inventory } from '../../contracts/index.js';
import type { Decider } from '../../event-sourcing/index.js';
import type { ServerRef } from '../../servers/index.js';

const REMEMBERED_INCARNATIONS = 20;

export interface HostArrival {
  /** The name of its machine. */
  name: string;
  /** Whose token it has. Null for a server's built-in host. */
  actor: string | null;
  incarnation: string;
  server: ServerRef;
  inventory: Inventory;
}

export interface KnownHost extends HostArrival {
  /** Rises at each join. Only the server of the latest epoch acts for the host. */
  epoch: number;
  standing: 'joined' | 'left' | 'forgotten';
  since: string;
  earlierIncarnations: string[];
  /** It is given no new work, until that is cancelled or it restarts. */
  draining: boolean;
}

export type HostEvent =
  | ({ type: 'host-joined'; epoch: number } & HostArrival)
  | { type: 'inventory-changed'; inventory: Inventory }
  | { type: 'host-left' | 'host-forgotten' | 'drain-begun' | 'drain-cancelled' };

export const hostStreams: Decider<KnownHost | null, HostEvent> = {
  category: 'host',
  types: {
    'host-joined': true,
    'inventory-changed': true,
    'host-left': true,
    'host-forgotten': true,
    'drain-begun': true,
    'drain-cancelled': true,
  },
  initial: null,
  evolve(host, event, since) {
    if (event.type === 'host-joined') {
      const { type, ...joined } = event;
      const earlierIncarnations = (host ? [...host.earlierIncarnations, host.incarnation] : [])
        .filter((incarnation) => incarnation !== joined.incarnation)
        .slice(-REMEMBERED_INCARNATIONS);
      const draining = host?.incarnation === joined.incarnation && host.draining;
      return { ...joined, standing: 'joined', since, earlierIncarnations, draining };
    }
    if (!host) throw new Error(`A host's stream cannot begin with ${event.type}.`);
    if (event.type === 'inventory-changed') return { ...host, inventory: event.inventory };
    if (event.type === 'drain-begun' || event.type === 'drain-cancelled')
      return { ...host, draining: event.type === 'drain-begun' };
    return { ...host, standing: event.type === 'host-left' ? 'left' : 'forgotten', since };
  },
};

/** A host's id is no secret, so it belongs to the actor that first joined with it. A server needs no such leave. */
export function joinHost(host: KnownHost | null, arrival: HostArrival): HostEvent[] {
  if (host && host.standing !== 'forgotten' && arrival.actor !== null && arrival.actor !== host.actor) {
    throw new DecklogError(
      'forbidden',
      `This data folder's host belongs to ${host.actor === null ? 'a server' : 'another actor'}.`,
      'Use another data folder, or have an admin forget the host first.',
    );
  }
  if (host?.earlierIncarnations.includes(arrival.incarnation)) {
    throw new DecklogError(
      'conflict',
      'A later process has joined as this host.',
      'Give each host a data folder of its own, and do not copy one.',
    );
  }
  return [{ type: 'host-joined', epoch: (host?.epoch ?? 0) + 1, ...arrival }];
}

export function offerInventory(host: KnownHost | null, epoch: number, inventory: Inventory): HostEvent[] {
  const changed = isInEpoch(host, epoch) && digestOf(host.inventory) !== digestOf(inventory);
  return changed ? [{ type: 'inventory-changed', inventory }] : [];
}

export function leaveHost(host: KnownHost | null, epoch: number): HostEvent[] {
  return isInEpoch(host, epoch) ? [{ type: 'host-left' }] : [];
}

export function forgetHost(host: KnownHost | null, isServerUp: (server: ServerRef) => boolean): HostEvent[] {
  if (!host || host.standing === 'forgotten') throw new DecklogError('not_found', 'There is no such host.');
  if (host.standing === 'joined' && isServerUp(host.server))
    throw new DecklogError('refused', 'The host is connected.', 'Stop it, or revoke its token.');
  return [{ type: 'host-forgotten' }];
}

export function setDraining(host: KnownHost | null, draining: boolean): HostEvent[] {
  if (!host || host.standing === 'forgotten') throw new DecklogError('not_found', 'There is no such host.');
  return host.draining === draining ? [] : [{ type: draining ? 'drain-begun' : 'drain-cancelled' }];
}

export function isInEpoch(host: KnownHost | null | undefined, epoch: number): host is KnownHost {
  return host?.epoch === epoch && host.standing === 'joined';
}
