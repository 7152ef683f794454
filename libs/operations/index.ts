export * from './losses/accept-log.js';
export * from './operations.module.js';
export * from './storage/open-storage.js';
export * from './storage/which-log.js';
