export * from './audit.module.js';
export * from './projections/audit-trail.js';
