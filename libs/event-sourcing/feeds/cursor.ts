import { digestOf } from '../../contracts/digest.js';
import { DecklogError, REASONS } from '../../contracts/index.js';
import type { Position } from '../../event-log/index.js';
import { Projection } from '../projections/projection.js';
import { States } from '../projections/states.js';
import type { Decider } from '../streams/decider.js';

export const CURSOR_LIFETIME_MS = 24 * 60 * 60 * 1000;
const CURSOR =
  /^c1\.(?<owner>[0-9a-f]{16})\.(?<expiry>\d{1,15})\.(?<snapshot>\d{1,16})\.(?<offset>\d{1,16})$/;

/** Who a cursor was made for, and what it pages through. */
export interface CursorOwner {
  actor: string;
  purpose: string;
  stream: string;
}

/** Two stream positions: where the listing was first read, and how far it has been paged. */
export interface CursorPlace {
  snapshot: number;
  offset: number;
}

/** The hash only catches mix-ups. A cursor is no secret and grants nothing, since every use is authorised. */
export function encodeCursor(
  owner: CursorOwner,
  { snapshot, offset }: CursorPlace,
  now = Date.now(),
): string {
  return ['c1', ownerHash(owner), now + CURSOR_LIFETIME_MS, snapshot, offset].join('.');
}

export function decodeCursor(cursor: string, owner: CursorOwner, newestSnapshot: number): CursorPlace {
  const fields = CURSOR.exec(cursor)?.groups;
  if (!fields || !Number.isSafeInteger(Number(fields.offset))) throw cursorError('cursor-invalid');
  if (fields.owner !== ownerHash(owner)) throw cursorError('cursor-foreign');
  if (Number(fields.expiry) <= Date.now()) throw cursorError('cursor-expired');
  if (Number(fields.snapshot) > newestSnapshot) throw cursorError('cursor-future');
  return { snapshot: Number(fields.snapshot), offset: Number(fields.offset) };
}

/** Whatever is no cursor is left for `decodeCursor` to refuse. */
export function requireIssuedAfter(cursor: string, time: string): void {
  const issuedAt = Number(CURSOR.exec(cursor)?.groups?.expiry) - CURSOR_LIFETIME_MS;
  if (issuedAt <= Date.parse(time)) throw cursorError('cursor-expired');
}

export function cursorError(code: `cursor-${'invalid' | 'foreign' | 'expired' | 'future'}`): DecklogError {
  return new DecklogError(code, REASONS[code]);
}

function ownerHash({ actor, purpose, stream }: CursorOwner): string {
  return digestOf([actor, purpose, stream]).slice(0, 16);
}

/** Pages through one of an actor's lists from the newest item down, by the position at which each was listed. */
export function listCursor(
  actor: string,
  purpose: string,
  cursor = '',
): { from: Position; next: (position: Position | undefined) => string | null } {
  const owner = { actor, purpose, stream: '$all' };
  return {
    from: cursor ? decodeCursor(cursor, owner, 0).offset : Number.MAX_SAFE_INTEGER,
    next: (offset) => (offset === undefined ? null : encodeCursor(owner, { snapshot: 0, offset })),
  };
}

/** The id of the one stream that holds every loss. */
export const ALL_LOSSES = 'list';

/** The last time that an operator accepted a log which had been put back from an older copy. */
export interface Loss {
  acceptedAt: string;
  /** Clients are given positions with this added. The lost ones, which the log will use again, all lie below it. */
  positionBase: number;
}

export interface LossEvent {
  type: 'loss-accepted';
  positionBase: number;
  /** How many streams, and how many entries of the audit log, are known to have lost something. */
  streams: number;
  auditEntries: number;
}

export const lossStreams: Decider<Loss | null, LossEvent> = {
  category: 'loss',
  types: { 'loss-accepted': true },
  initial: null,
  evolve: (_, { positionBase }, acceptedAt) => ({ acceptedAt, positionBase }),
};

/** Expires the cursors and positions that clients were given before the last accepted loss. */
@Projection({ name: 'losses', version: 1 })
export class CursorHorizon extends States<Loss | null, LossEvent> {
  readonly decider = lossStreams;

  requireUnexpired(cursor: unknown): void {
    if (typeof cursor === 'string' && this.loss) requireIssuedAfter(cursor, this.loss.acceptedAt);
  }

  forClients(position: Position): string {
    return String(position + this.base);
  }

  fromClient(position: string | number): Position {
    if (Number(position) < this.base) throw cursorError('cursor-expired');
    return Number(position) - this.base;
  }

  private get base(): number {
    return this.loss?.positionBase ?? 0;
  }

  private get loss(): Loss | null | undefined {
    return this.lastReadable(ALL_LOSSES)?.state;
  }
}
