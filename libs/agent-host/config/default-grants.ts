import { CAPABILITIES, type Capability, type DefaultGrant } from '../../contracts/index.js';
import type { ConfigFile } from './config-file.js';

const PRESETS = new Map<unknown, readonly Capability[]>([
  ['viewer', ['observe']],
  ['operator', CAPABILITIES],
]);

/** Reads a workspace's `grants`, which maps actors to a preset or to a list of capabilities. */
export function readDefaultGrants(
  file: ConfigFile,
  key: string,
  grants: Record<string, unknown> | null | undefined,
): DefaultGrant[] {
  return file.named(key, grants).map(([actor, value]) => {
    const given = PRESETS.get(value) ?? value;
    if (Array.isArray(given) && given.includes('observe') && given.every(isCapability))
      return { actor, capabilities: [...new Set(given)] };
    const problem = 'must be viewer, operator, or a list of capabilities that includes observe';
    throw file.fault(`${key}.${actor}`, problem, `The capabilities are ${CAPABILITIES.join(', ')}.`);
  });
}

function isCapability(value: unknown): value is Capability {
  return CAPABILITIES.includes(value as Capability);
}
