import { randomUUID } from 'node:crypto';
import type { Provenance } from '../../event-log/index.js';

/** Who asked, for what, and as part of which exchange. */
export type Metadata = Omit<Provenance, 'at'>;

/** For what Decklog does unasked. No actor's id has a colon, so none can pass for it. */
export function systemMetadata(
  part: 'server' | 'reactor' | 'operator',
  correlation: string = randomUUID(),
): Metadata {
  return { actor: `decklog:${part}`, causation: correlation, correlation };
}
