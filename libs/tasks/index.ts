export * from './api/task-board.js';
export * from './domain/claims/claims.js';
export * from './domain/submissions/submissions.js';
export * from './domain/task-events.js';
export * from './domain/task.js';
export * from './processes/task-drains.js';
export * from './projections/tasks.js';
export * from './tasks.module.js';
