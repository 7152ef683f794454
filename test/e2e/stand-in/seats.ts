import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Binding } from '../../../libs/contracts/index.js';
import type { Stage } from '../../support/stage.js';

const standIn = { harness: 'pi', executable: join(__dirname, 'pi') };

/** A `decklog.yaml` with both real harnesses, the stand-in, a seat that never gets ready, and any others. */
export function configWithStandIn(seats: object = {}): string {
  const hanging = { ...standIn, model: 'hangs' };
  return JSON.stringify({ seats: { pi: {}, 'claude-code': {}, 'stand-in': standIn, hanging, ...seats } });
}

export function deliveriesToStandIn({ server }: Stage, prompt: string): number {
  const received = readFileSync(join(server.workspace, 'prompts.log'), 'utf8').split('\n');
  return received.filter((line) => line === prompt).length;
}

/** Returns the file whose removal lets the stand-in start again. */
export function hangAtNextLaunch({ server }: Stage, { nativeSession }: Binding): string {
  const cue = join(server.workspace, `hang-${nativeSession}`);
  writeFileSync(cue, '');
  return cue;
}
