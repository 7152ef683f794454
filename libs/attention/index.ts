export * from './inbox/inbox.js';
export * from './read-model/attention-read-model.js';
export type { HeldItem } from './read-model/item-table.js';
export type { HeldMessage, MessageFilter } from './read-model/message-table.js';
export * from './webhooks/deliveries.js';
export * from './webhooks/webhook-facts.js';
