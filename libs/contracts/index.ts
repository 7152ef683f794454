// `digest.ts` and `validation.ts` are imported by path: a browser bundle needs neither node:crypto nor ajv.
export * from './attention.js';
export * from './chat/approvals.js';
export * from './chat/content-parts.js';
export * from './chat/control.js';
export * from './chat/history.js';
export * from './chat/primitives.js';
export * from './chat/prompts.js';
export * from './chat/records.js';
export * from './chat/requests.js';
export * from './chat/stops.js';
export * from './checkouts.js';
export * from './errors.js';
export * from './executions/index.js';
export * from './frames.js';
export type * from './host-link.js';
export * from './reason-codes.js';
export * from './resources.js';
export * from './withholdings.js';
