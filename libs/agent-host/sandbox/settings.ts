import type { FileAccess } from './file-rules.js';
import type { Limits, SandboxSpec } from './sandbox.js';

/** What a seat or a workspace adds to the sandbox. */
export interface SandboxSettings extends Limits {
  /** Absolute paths. */
  read?: string[];
  write?: string[];
  hosts?: string[];
}

/** Lists are joined, and the tighter cap holds. */
export function combine(
  ...parts: ((SandboxSettings & FileAccess) | undefined)[]
): SandboxSpec & { hosts: string[] } {
  const all = (list: 'read' | 'write' | 'readOnly' | 'hidden' | 'hosts'): string[] =>
    parts.flatMap((part) => part?.[list] ?? []);
  const least = (cap: keyof Limits): number | undefined =>
    parts.flatMap((part) => part?.[cap] ?? []).sort((one, other) => one - other)[0];
  return {
    ...{ read: all('read'), write: all('write'), readOnly: all('readOnly'), hidden: all('hidden') },
    ...{ hosts: all('hosts'), memoryMb: least('memoryMb'), processes: least('processes') },
  };
}
