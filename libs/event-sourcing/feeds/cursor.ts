import { digestOf } from '../../contracts/digest.js';
import { DecklogError, REASONS } from '../../contracts/index.js';
import type { Position } from '../../event-log/index.js';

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
): { from: Position; next(position: Position | undefined): string | null } {
  const owner = { actor, purpose, stream: '$all' };
  return {
    from: cursor ? decodeCursor(cursor, owner, 0).offset : Number.MAX_SAFE_INTEGER,
    next: (offset) => (offset === undefined ? null : encodeCursor(owner, { snapshot: 0, offset })),
  };
}
