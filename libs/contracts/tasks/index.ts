export * from './claim.js';
export * from './result.js';
export * from './task.js';
