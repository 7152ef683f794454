export * from './actor.js';
export * from './read-model/actor-tables.js';
