export * from './domain/execution-streams.js';
export * from './domain/execution.js';
export * from './domain/lifecycle/silence.js';
export * from './execution-queries.js';
export * from './executions.module.js';
export * from './processes/jobs.js';
export * from './projections/executions.js';
