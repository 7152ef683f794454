export * from './api/executions.routes.js';
export * from './domain/execution.js';
export * from './executions.module.js';
export * from './processes/jobs.js';
export * from './projections/agent-runs.js';
export * from './projections/executions.js';
export * from './projections/states.js';
