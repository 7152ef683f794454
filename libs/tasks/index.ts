export * from './attempts/attempt-work.js';
export * from './claims/claims.js';
export * from './claims/duties.js';
export * from './read-model/task-read-model.js';
export * from './results/results.js';
export * from './submissions/submissions.js';
export * from './task-events.js';
export * from './task.js';
