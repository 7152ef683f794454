import type { Harness } from '../../contracts/index.js';
import type { Adapter } from './adapter.js';
import { claudeCode } from './claude-code/adapter.js';
import { pi } from './pi/adapter.js';

export const ADAPTERS: Record<Harness, Adapter> = { pi, 'claude-code': claudeCode };
