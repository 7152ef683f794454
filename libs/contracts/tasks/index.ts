// The parsers are imported by path: a browser bundle needs neither ajv nor jsonc-parser.
export * from './claim.js';
export * from './result.js';
export * from './task-words.js';
export * from './task.js';
export * from './text.js';
