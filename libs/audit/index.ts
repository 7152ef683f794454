export * from './audit.module.js';
export * from './disclosed-stream.js';
export * from './projections/audit-trail.js';
