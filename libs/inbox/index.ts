export * from './api/inbox.routes.js';
export * from './inbox.module.js';
export * from './processes/webhook-config.js';
export * from './processes/webhooks.js';
export * from './subjects.js';
