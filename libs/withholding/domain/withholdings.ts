import {
  DecklogError,
  MAX_SECRET_LENGTH,
  MIN_SECRET_LENGTH,
  WITHHELD,
  type Withholding,
} from '../../contracts/index.js';
import type { Decider } from '../../event-sourcing/index.js';

/** All that leaves the server is searched for each of them. */
export const MAX_WITHHOLDINGS = 200;

/** The id of the one stream that holds them all, since a secret is hidden in every stream. */
export const ALL_WITHHOLDINGS = 'list';

export interface HeldWithholding extends Withholding {
  secret: string;
}

/** Later repeats can be found only by the secret itself, so the event holds it. No reader is given that payload. */
export type WithholdingEvent =
  | { type: 'secret-withheld'; withholding: string; secret: string; reason: string; by: string }
  | { type: 'withholding-lifted'; withholding: string };

export const withholdingStreams: Decider<HeldWithholding[], WithholdingEvent> = {
  category: 'withholding',
  types: { 'secret-withheld': true, 'withholding-lifted': true },
  initial: [],
  evolve(inForce, event, at) {
    if (event.type === 'withholding-lifted') return inForce.filter(({ id }) => id !== event.withholding);
    const { withholding: id, secret, reason, by } = event;
    return [...inForce, { id, secret, reason, by, at }];
  },
};

/** A secret as it is pasted or piped: what surrounds it is no part of it. */
export function tidySecret(pasted: string): string {
  return pasted.replaceAll('\r\n', '\n').trim();
}

/** Withholding a secret again gives no event. */
export function withhold(
  inForce: HeldWithholding[],
  { id, secret, reason, by }: Omit<HeldWithholding, 'at'>,
): WithholdingEvent[] {
  if (secret.length < MIN_SECRET_LENGTH || secret.length > MAX_SECRET_LENGTH) {
    throw new DecklogError(
      'invalid_input',
      `A secret has ${MIN_SECRET_LENGTH} to ${MAX_SECRET_LENGTH} characters, and this one has ${secret.length}.`,
      secret.length < MIN_SECRET_LENGTH ? 'Include the text beside it.' : 'Withhold it in several pieces.',
    );
  }
  if (WITHHELD.includes(secret))
    throw new DecklogError('invalid_input', 'That is the marker that stands for a withheld secret.');
  if (inForce.some((earlier) => earlier.secret === secret)) return [];
  if (inForce.length >= MAX_WITHHOLDINGS) {
    const remedy = 'Lift the withholding of one that has been revoked.';
    throw new DecklogError('refused', `At most ${MAX_WITHHOLDINGS} secrets can be withheld.`, remedy);
  }
  return [{ type: 'secret-withheld', withholding: id, secret, reason, by }];
}

export function lift(inForce: HeldWithholding[], withholding: string): WithholdingEvent[] {
  if (!inForce.some(({ id }) => id === withholding))
    throw new DecklogError('not_found', 'There is no such withholding.');
  return [{ type: 'withholding-lifted', withholding }];
}

export function withoutSecret({ id, reason, by, at }: HeldWithholding): Withholding {
  return { id, reason, by, at };
}
