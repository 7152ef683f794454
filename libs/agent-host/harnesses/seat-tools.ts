import { DecklogError, type Harness } from '../../contracts/index.js';
import { ADAPTERS } from './adapters.js';
import { requireExecutable } from './installed-files.js';

/** Those that a seat can name. */
export function builtInTools(harness: Harness): string[] {
  const { tools } = ADAPTERS[harness];
  return Object.keys(tools).filter((name) => tools[name]?.does !== 'load-skill');
}

/** A harness may not download a tool's program, so a tool that lacks one is not offered, and cannot be asked for. */
export async function toolsOfSeat(
  { harness, tools: named }: { harness: Harness; tools?: string[] },
  { PATH }: NodeJS.ProcessEnv,
): Promise<string[]> {
  const usable: string[] = [];
  for (const name of named ?? builtInTools(harness)) {
    const tool = ADAPTERS[harness].tools[name];
    const needs = (tool && 'needs' in tool && tool.needs) || [];
    const found = await Promise.allSettled(needs.map((program) => requireExecutable(program, PATH)));
    if (needs.length === 0 || found.some(({ status }) => status === 'fulfilled')) usable.push(name);
    else if (named) {
      const problem = `The tool ${name} needs ${needs.join(' or ')}, which is not on PATH.`;
      throw new DecklogError('unavailable', problem, "Install it, or take the tool out of the seat's tools.");
    }
  }
  return usable;
}
