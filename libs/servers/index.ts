export * from './domain/server.js';
export * from './freshness.js';
export * from './peer-watch.js';
export * from './servers.js';
export * from './servers.module.js';
