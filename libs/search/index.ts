export * from './search.module.js';
export * from './searcher.js';
