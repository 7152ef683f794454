import type { Scene, Ways } from './interfaces.js';
import type { Site } from './site.js';

export interface Feature extends Ways {
  /** Comes before each use, untimed, and gives an id or a path. */
  given?(site: Site): string | Promise<string>;
  /** Comes after each use, untimed. */
  after?(scene: Scene): Promise<unknown>;
  /** The work itself, as a script for plain tools in a worktree with the same change. It is added to each floor. */
  plain?(scene: Scene): string;
  /** Whether a bare start of the harness, with one answer, is added too. */
  startsAgent?: true;
  /** Whether to say how long it kept another person's write waiting. */
  isHeavy?: true;
}
