export * from './usage.module.js';
export * from './usage.projection.js';
