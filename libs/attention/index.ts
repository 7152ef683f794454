export * from './inbox/inbox.js';
export * from './read-model/attention-read-model.js';
export * from './read-model/item-table.js';
export * from './read-model/message-table.js';
export * from './webhooks/deliveries.js';
export * from './webhooks/webhook-events.js';
