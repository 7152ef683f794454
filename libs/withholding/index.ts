export * from './domain/mask.js';
export * from './domain/withholdings.js';
export * from './withheld-secrets.js';
export * from './withholding.module.js';
