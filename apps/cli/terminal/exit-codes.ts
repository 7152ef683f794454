import type { ErrorCode } from '../../../libs/contracts/errors.js';

export const EXIT = {
  failed: 1,
  usage: 2,
  denied: 3,
  notFound: 4,
  unavailable: 5,
  cutShort: 6,
  uncertain: 7,
  needsPerson: 8,
  timedOut: 124,
} as const;

export const EXIT_BY_ERROR: Partial<Record<ErrorCode, number>> = {
  invalid_input: EXIT.usage,
  unauthenticated: EXIT.denied,
  forbidden: EXIT.denied,
  not_found: EXIT.notFound,
  rate_limited: EXIT.unavailable,
  busy: EXIT.unavailable,
  unavailable: EXIT.unavailable,
};
