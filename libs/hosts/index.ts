export * from './agents.js';
export * from './api/host.gateway.js';
export * from './api/hosts.routes.js';
export * from './domain/pool.js';
export * from './hosts.js';
export * from './hosts.module.js';
export * from './placements.js';
