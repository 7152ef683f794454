import type { ResultStatus } from '../../../libs/contracts/tasks/index.js';

/** Why an attempt is not `completed`, as its result will say it. */
export class AttemptFailure extends Error {
  override readonly name: string = 'AttemptFailure';

  constructor(
    readonly status: Exclude<ResultStatus, 'completed'>,
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}
