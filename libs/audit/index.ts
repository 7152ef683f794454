export * from './audit.module.js';
export * from './export/checkpoint.js';
export * from './export/export-stream.js';
export * from './trail/audit-trail.js';
export * from './trail/entry-table.js';
