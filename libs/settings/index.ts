export * from './data-folder.js';
export * from './local-files.js';
export * from './logging.js';
export * from './settings.js';
