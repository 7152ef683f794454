export * from './read-model/disclosed-stream.js';
export * from './read-model/withheld-secrets.js';
export * from './withholding/mask-bytes.js';
export * from './withholding/mask.js';
export * from './withholding/withholdings.js';
