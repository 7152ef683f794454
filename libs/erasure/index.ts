export * from './erasure.module.js';
