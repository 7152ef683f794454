import { ulid } from 'ulid';
import { RESULT_SCHEMA, type Claim, type Result } from '../../libs/contracts/tasks/index.js';

export const WORKER = 'test.worker.one';

/** A valid result for a claim: `completed`, unless another status is given. */
export function resultFor({ task, fence, attempt, spec }: Claim, fields: Partial<Result> = {}): Result {
  const { status = 'completed' } = fields;
  return {
    ...{ schema: RESULT_SCHEMA, id: ulid(), worker: WORKER, kind: spec.kind, task, fence, attempt, status },
    ...(status === 'completed'
      ? { checks: spec.checks.map((command) => ({ command, exit: 0 })) }
      : { error: { code: 'scripted', message: 'As the test wished.' } }),
    ...(spec.kind === 'api' && { model: { provider: 'test', requested: 'model' } }),
    started: '2030-01-01T10:00:00Z',
    finished: '2030-01-01T10:00:01Z',
    ...fields,
  };
}
