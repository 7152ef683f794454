export { periodOf } from './calendar.js';
export { reportUsage } from './report.js';
export { UsageReadModel, usageSchema } from './usage-read-model.js';
