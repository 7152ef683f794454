export * from './search-engine.js';
export * from './sources/task-texts.js';
