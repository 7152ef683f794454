export * from './audit.module.js';
export * from './export/signed-export.js';
export * from './projections/audit-trail.js';
