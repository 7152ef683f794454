export * from './api/tasks.routes.js';
export * from './domain/decider.js';
export * from './domain/submissions.js';
export * from './domain/task.js';
export * from './domain/view.js';
export * from './processes/task-drains.js';
export * from './projections/tasks.js';
export * from './tasks.module.js';
