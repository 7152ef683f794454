export * from './actor.js';
export * from './read-model/actor-tables.js';
export * from './read-model/stored-bytes.js';
