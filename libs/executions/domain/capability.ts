import { DecklogError, type CapabilityInput } from '../../contracts/index.js';
import { isObject } from '../../contracts/json-values.js';
import type { Decider } from '../../event-sourcing/index.js';
import { partsOf, requireStorable, resolveReference } from './redact.js';

export type CapabilityEvent = { type: 'capability-registered' } & CapabilityInput;

export const capabilityStreams: Decider<CapabilityInput | null, CapabilityEvent> = {
  category: 'capability',
  types: { 'capability-registered': true },
  initial: null,
  evolve: (_earlier, { title, inputSchema }) => ({ title, inputSchema }),
};

export function registerCapability(
  known: CapabilityInput | null,
  { title, inputSchema }: CapabilityInput,
): CapabilityEvent[] {
  requireFollowable(inputSchema);
  if (JSON.stringify(known) === JSON.stringify({ title, inputSchema })) return [];
  return [{ type: 'capability-registered', title, inputSchema }];
}

/** A marker behind a reference that redaction cannot follow would be missed in silence. */
function requireFollowable(root: object): void {
  requireStorable(root, 'inputSchema');
  try {
    for (const { $ref, $dynamicRef, patternProperties } of [...partsOf(root)].filter(isObject)) {
      for (const reference of [$ref, $dynamicRef].filter((one) => typeof one === 'string')) {
        if (reference === $dynamicRef || resolveReference(root, reference) === undefined)
          throw new Error(`the reference ${reference} leads nowhere`);
      }
      for (const pattern of Object.keys(patternProperties ?? {})) new RegExp(pattern, 'u');
    }
  } catch (cause) {
    const remedy = 'Use $ref with a pointer into the same schema, such as #/$defs/login, and valid patterns.';
    throw new DecklogError(
      'invalid_input',
      `inputSchema cannot be followed: ${(cause as Error).message}`,
      remedy,
    );
  }
}
