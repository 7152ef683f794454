import { POLICY_MODES, type PolicyMode, type Seat } from '../../contracts/index.js';

/** What one call is judged by. */
export interface PolicyConfig {
  mode: PolicyMode;
  /** Command rules, such as `npm test` or `git diff *`. */
  allow: string[];
  deny: string[];
  /** Set if the harness runs in the sandbox, with all that it starts. */
  inSandbox?: true;
}

export interface SeatPolicy extends PolicyConfig {
  /** Those that a controller may switch among. `mode`, in which a conversation starts, is one of them. */
  modes: PolicyMode[];
  /** Takes the place of `mode` in a worktree. */
  worktreeMode?: PolicyMode;
}

/** A seat's policy as its host can keep it. With no sandbox, `ask` stands in for `sandboxed`. */
export function policyOn(isolation: Seat['isolation'], policy: SeatPolicy): SeatPolicy {
  if (isolation === 'sandbox') return { ...policy, inSandbox: true };
  const { mode, modes, allow, deny } = policy;
  const possible = (wanted: PolicyMode): PolicyMode => (wanted === 'sandboxed' ? 'ask' : wanted);
  return {
    mode: possible(mode),
    modes: POLICY_MODES.filter((each) => modes.map(possible).includes(each)),
    allow,
    deny,
  };
}
