import type { Capability } from '../../../libs/client/index.js';

export const VIEWER: Capability[] = ['observe'];
export const OPERATOR: Capability[] = [
  ...VIEWER,
  'send',
  'take-control',
  'approve',
  'interrupt',
  'force-stop',
  'recover',
  'recover-control',
  'draft',
  'upload',
  'confirm',
];
export const HOUR_MS = 60 * 60 * 1000;
