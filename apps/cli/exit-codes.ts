import type { Command } from 'commander';
import type { ErrorCode } from '../../libs/contracts/errors.js';

export const EXIT = {
  failed: 1,
  usage: 2,
  denied: 3,
  notFound: 4,
  unavailable: 5,
  cutShort: 6,
  uncertain: 7,
  timedOut: 124,
} as const;

const BY_ERROR: Partial<Record<ErrorCode, number>> = {
  invalid_input: EXIT.usage,
  unauthenticated: EXIT.denied,
  forbidden: EXIT.denied,
  not_found: EXIT.notFound,
  rate_limited: EXIT.unavailable,
  busy: EXIT.unavailable,
  unavailable: EXIT.unavailable,
};

export function exitCodeOf(code: ErrorCode): number {
  return BY_ERROR[code] ?? EXIT.failed;
}

/** Commander's own code for a usage error is 1, and an added command inherits no setting from its parent. */
export function exitOnMisuse(command: Command): void {
  command.exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : EXIT.usage));
  command.commands.forEach(exitOnMisuse);
}
