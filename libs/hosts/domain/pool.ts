import {
  DecklogError,
  MEMBERS_AND_SERVICES,
  type Actor,
  type Inventory,
  type SeatOffer,
  type WorkspaceOffer,
} from '../../contracts/index.js';

type Offer = SeatOffer | WorkspaceOffer;

/** A host with what it offers. */
export interface Offering {
  host: string;
  name: string;
  incarnation: string;
  connected: boolean;
  draining: boolean;
  inventory: Inventory;
}

export interface Placement {
  host: string;
  incarnation: string;
  seat: SeatOffer;
  workspace: WorkspaceOffer;
}

export function admits({ users }: Offer, actor: Actor): boolean {
  return actor.role === 'admin' || users === null || users.includes(actor.id);
}

/** What the actor may use of a host. Nothing is ready while the host is away or draining. */
export function offeredTo(actor: Actor, offering: Offering): Offering {
  const { name, connected, draining, inventory } = offering;
  const away = {
    ready: false,
    problem: `Its host, ${name}, is not connected.`,
    remedy: 'Start Decklog on that machine, or mend its network.',
  };
  const drained = {
    ready: false,
    problem: `Its host, ${name}, is being drained.`,
    remedy: 'Try again once it has restarted, or ask an admin to cancel the drain.',
  };
  const hindrance = connected ? draining && drained : away;
  const usable = <Kind extends Offer>(offers: Kind[]): Kind[] =>
    offers
      .filter((offer) => admits(offer, actor))
      .map((offer) => (hindrance ? { ...offer, ...hindrance } : offer));
  return {
    ...offering,
    inventory: { seats: usable(inventory.seats), workspaces: usable(inventory.workspaces) },
  };
}

/** A guest or an auditor never may, even if listed. A service may only if it is. */
export function mayLand({ id, role }: Actor, { users, landers }: WorkspaceOffer): boolean {
  if (role === 'admin') return true;
  if (!MEMBERS_AND_SERVICES.includes(role) || (users !== null && !users.includes(id))) return false;
  return landers ? landers.includes(id) : role === 'member';
}

/** Hosts that use the same name are a pool. Each name is listed once, as the first host that has it ready offers it. */
export function pooled(offerings: Offering[]): Inventory {
  return {
    seats: onePerName(offerings.flatMap(({ inventory }) => inventory.seats)),
    workspaces: onePerName(offerings.flatMap(({ inventory }) => inventory.workspaces)),
  };
}

/** The first host that has both ready. */
export function choose(offerings: Offering[], seat: string, workspace: string): Placement {
  const pool = pooled(offerings);
  requireReady('seat', seat, pool.seats);
  requireReady('workspace', workspace, pool.workspaces);
  for (const offering of offerings) {
    const choice = choiceOn(offering, seat, workspace);
    if (choice) return choice;
  }
  const beside = pooled(offerings.filter(({ inventory }) => findReady(inventory.workspaces, workspace)));
  const seats = beside.seats.filter(({ ready }) => ready).map(({ id }) => id);
  throw new DecklogError(
    'refused',
    `No host has both the seat ${seat} and the workspace ${workspace} ready.`,
    seats.length > 0 ? `With ${workspace}, choose from: ${seats.join(', ')}.` : 'Choose another workspace.',
  );
}

export function choiceOn(
  { host, incarnation, inventory }: Offering,
  seatId: string,
  workspaceId: string,
): Placement | undefined {
  const seat = findReady(inventory.seats, seatId);
  const workspace = findReady(inventory.workspaces, workspaceId);
  return seat && workspace && { host, incarnation, seat, workspace };
}

/** What a task needs of a host. */
interface Needs {
  seat: string | null;
  workspace: string | null;
}

export function canTake({ inventory: { seats, workspaces } }: Offering, { seat, workspace }: Needs): boolean {
  return Boolean(
    workspace !== null && findReady(workspaces, workspace) && (seat === null || findReady(seats, seat)),
  );
}

/** Whether work that no host can take now has one that is being drained to wait for. */
export function awaitsDrainedHost(offerings: Offering[], needs: Needs): boolean {
  const able = offerings.filter((offering) => canTake(offering, needs));
  return (
    able.some(({ draining }) => draining) && !able.some(({ connected, draining }) => connected && !draining)
  );
}

function findReady<Kind extends Offer>(offers: Kind[], id: string): Kind | undefined {
  return offers.find((offer) => offer.id === id && offer.ready);
}

function onePerName<Kind extends Offer>(offers: Kind[]): Kind[] {
  const byName = new Map<string, Kind>();
  for (const offer of offers) {
    const earlier = byName.get(offer.id);
    if (!earlier || (offer.ready && !earlier.ready)) byName.set(offer.id, offer);
  }
  return [...byName.values()];
}

function requireReady(kind: string, id: string, offers: Offer[]): void {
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
}
