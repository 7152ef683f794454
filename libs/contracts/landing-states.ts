// Apart from the schemas, so that the command and the cockpit can use them without loading TypeBox.
import type { Landing, LandingFailure, LandingStatus } from './landings.js';

/** The states of a landing that is under way, in words. */
export const LANDING_STEPS: Partial<Record<Landing['state'], string>> = {
  waiting: 'Waiting for its turn, and bringing in the base',
  checking: "Running the workspace's checks",
  delivering: 'Delivering the commit',
};

export function isUnsettled({ landing, worktree }: LandingStatus): boolean {
  return worktree === 'going' || (landing !== null && landing.state in LANDING_STEPS);
}

export function verdictOf(code: LandingFailure['code']): string {
  return code === 'land-unconfirmed' ? 'It may have landed' : 'Nothing has landed';
}

export function shortCommit(commit: string): string {
  return commit.slice(0, 12);
}
