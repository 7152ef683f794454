export * from './append-size.js';
export * from './event-log.js';
export * from './hash-chain.js';
export * from './sqlite/sqlite-event-log.js';
