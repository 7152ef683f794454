// `EventStoreLog` is reached through `connectEventStore`, since exporting it here would load gRPC into every process.
export * from './copying.js';
export * from './end-of-turn.js';
export * from './event-log.js';
export * from './hash-chain.js';
export * from './open-event-log.js';
export * from './serialised.js';
export { CHECKPOINT_PAGES, emptyJournal } from './sqlite/log-file.js';
export * from './sqlite/sqlite-event-log.js';
export * from './stream-cache.js';
export * from './unreadable.js';
