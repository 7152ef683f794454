export * from './attempts/attempt-work.js';
export {
  claim,
  isClaimable,
  renewLease,
  resume,
  withdrawClaim,
  type Claimant,
  type Holder,
} from './claims/claims.js';
export { nextDutyAt, performDueDuty } from './claims/duties.js';
export * from './read-model/task-read-model.js';
export * from './results/results.js';
export * from './submissions/submissions.js';
export { attemptOf, taskStreams, type TaskFact } from './task-facts.js';
export * from './task.js';
