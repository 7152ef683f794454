import type { ReloadOutcome } from './resources.js';

export function reloadInWords({ changes, awaitingRestart, problem }: ReloadOutcome): string {
  if (problem !== null) return `Not reloaded. ${problem}`;
  const restart = awaitingRestart.length > 0 ? ` Only a restart applies ${awaitingRestart.join(', ')}.` : '';
  return `Reloaded: ${changes.join(', ') || 'no change'}.${restart}`;
}
