export * from './access.module.js';
export * from './api/authenticator.js';
export * from './api/credentials.js';
export * from './api/gate.js';
export * from './domain/actor.js';
export * from './domain/scopes.js';
export * from './limits.js';
export * from './projections/actors.js';
