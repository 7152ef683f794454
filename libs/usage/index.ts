export * from './calendar.js';
export * from './report.js';
export * from './usage-read-model.js';
