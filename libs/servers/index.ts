export * from './freshness.js';
export * from './peer-watch.js';
export * from './server.js';
export * from './servers.js';
export * from './servers.module.js';
