export * from './events.js';
export * from './protocol.js';
export * from './routes.js';
export * from './text.js';
export * from './view.js';
