import { randomUUID } from 'node:crypto';
import type { Origin } from '../../../libs/event-sourcing/index.js';

/** For what Decklog does unasked. No actor's id has a colon, so none can pass for it. */
export function systemOrigin(
  part: 'server' | 'reactor' | 'operator',
  correlation: string = randomUUID(),
): Origin {
  return { actor: `decklog:${part}`, causation: correlation, correlation };
}
