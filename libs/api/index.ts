export * from './handlers.js';
export * from './json-bodies.js';
export * from './origins.js';
export * from './sockets.js';
