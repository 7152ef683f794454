export * from './host.js';
export * from './pool.js';
export * from './read-model/roster.js';
export * from './server.js';
