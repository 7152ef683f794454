import { CAPABILITIES } from '../../../libs/client/index.js';

export const VIEWER = ['observe'] as const;
export const OPERATOR = CAPABILITIES;
export const HOUR_MS = 60 * 60 * 1000;
