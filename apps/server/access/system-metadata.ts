import { randomUUID } from 'node:crypto';
import type { Metadata } from '../../../libs/event-sourcing/index.js';

/** For what Decklog does unasked. No actor's id has a colon, so none can pass for it. */
export function systemMetadata(
  part: 'server' | 'reactor' | 'operator',
  correlation: string = randomUUID(),
): Metadata {
  return { actor: `decklog:${part}`, causation: correlation, correlation };
}
