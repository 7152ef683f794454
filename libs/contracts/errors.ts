/** The HTTP status of each error code. The same codes are used in `error` frames. */
export const ERROR_STATUS = {
  invalid_input: 400,
  'cursor-invalid': 400,
  'cursor-foreign': 400,
  'cursor-expired': 400,
  'cursor-future': 400,
  unauthenticated: 401,
  forbidden: 403,
  not_found: 404,
  method_not_allowed: 405,
  conflict: 409,
  too_large: 413,
  refused: 422,
  upgrade_required: 426,
  rate_limited: 429,
  internal: 500,
  busy: 503,
  unavailable: 503,
} as const;

export type ErrorCode = keyof typeof ERROR_STATUS;

export interface ErrorDetail {
  code: ErrorCode;
  message: string;
  suggestion?: string;
  /** Which of a conversation's rules refused the request, as in a receipt. */
  reasonCode?: string;
  correlation_id: string;
}

/** A failure that is fit to show: its message names the cause and its suggestion the remedy. */
export class DecklogError extends Error {
  override readonly name: string = 'DecklogError';
  readonly reasonCode?: string;

  constructor(
    readonly code: ErrorCode,
    message: string,
    readonly suggestion?: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}
