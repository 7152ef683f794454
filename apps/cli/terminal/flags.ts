import { InvalidArgumentError, Option, type Command, type CommandOptions } from 'commander';
import { MAX_BUDGET_USD } from '../../../libs/contracts/budget-words.js';

/** Adds a command that takes `--json`. */
export function jsonCommand(
  parent: Command,
  usage: string,
  description: string,
  options?: CommandOptions,
): Command {
  return parent.command(usage, options).description(description).option('--json', 'print JSON');
}

export function choice(flag: string, description: string, choices: readonly string[]): Option {
  return new Option(flag, description).choices(choices);
}

export const REF_FLAG = [
  '--ref <ref>',
  'start a worktree from this branch, tag, commit or pull/NUMBER, fetched first',
] as const;

/** Collects the values of a flag that may be given several times. */
export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** Parses the value of a flag. */
export function wholeNumber(minimum: number, maximum = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    const value = /^\d+$/.test(text) ? Number(text) : NaN;
    if (value >= minimum && value <= maximum) return value;
    throw new InvalidArgumentError(`It must be a whole number from ${minimum} to ${maximum}.`);
  };
}

export const MODEL_FLAG = ['--model <name>', "one that the seat permits (default: the seat's own)"] as const;
export const THINKING_FLAG = ['--thinking <level>', 'off, low, medium, high, xhigh or max'] as const;

export const BUDGET_FLAG = [
  '--budget <dollars>',
  "the most that it may spend (default: the seat's)",
  amount,
] as const;

export function amount(text: string): number {
  const value = /^\$?\d*\.?\d+$/.test(text) ? Number(text.replace('$', '')) : NaN;
  if (value > 0 && value <= MAX_BUDGET_USD) return value;
  throw new InvalidArgumentError(`It must be dollars, such as 2.50, above 0 and up to ${MAX_BUDGET_USD}.`);
}
