import type { Harness } from '../../contracts/index.js';
import type { Adapter } from './adapter.js';
import { claudeCode } from './claude-code/adapter.js';
import { pi } from './pi/adapter.js';

/** The one place where a harness is registered. */
export const ADAPTERS: Record<Harness, Adapter> = { pi, 'claude-code': claudeCode };

export const HARNESSES = Object.keys(ADAPTERS) as Harness[];
