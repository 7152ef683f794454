import type { Session } from '../../libs/client/index.js';
import type { Visitor } from '../../test/cockpit/visitor.js';
import type { Environment } from '../../test/terminal/command-line.js';
import type { Site } from './site.js';

/** `id` is what the feature's `given` gave. */
export type Scene = Site & { id: string };

/** How to use a feature, through each interface that has it. */
export interface Ways {
  command?(scene: Scene): string[] | { args: string[]; stdin?: string; env?: Environment };
  /** For `attach` to `id` in a terminal: from its start to these words, or from a line that is typed. */
  terminal?(scene: Scene): { types?: string; shows: string };
  /** `get` is for a path that the client lacks. */
  http?(scene: Scene, get: (path: string) => Promise<unknown>): Promise<unknown>;
  /** For a socket of its own, whose opening is timed too. It gives any events, since the client shows only frames. */
  socket?(scene: Scene): Promise<unknown>;
  /** For one that is attached to `id`, and in control. */
  session?(session: Session, scene: Scene): Promise<unknown>;
  /** Calls tools, and gets the text of their answers. */
  mcp?(scene: Scene, call: (tool: string, input?: object) => Promise<string>): Promise<unknown>;
  /** A screen, and words that it shows once it has loaded. */
  cockpit?(scene: Scene): [path: string, words: string];
  press?(scene: Scene): Press;
}

/** The floor moves the same bytes through the same interface, and does nothing else. */
export interface Use {
  ms: number;
  floor(): Promise<number>;
}

/** A button of the cockpit, timed from the click to the first frame with its result. */
export interface Press {
  path: string;
  /** Untimed: fills a form, or opens a dialog. */
  first?(visitor: Visitor): Promise<unknown>;
  button: string;
  /** Words that the screen gains. Without any, the result is that the button is gone. */
  shows?: string;
}

export interface Feature extends Ways {
  /** What this run lacks for it, if anything. */
  needs?(site: Site): string | false;
  /** Comes before each use, untimed, and gives an id or a path. */
  given?(site: Site): string | Promise<string>;
  /** Comes after each use, untimed. */
  after?(scene: Scene): Promise<unknown>;
  /** The work itself, as a script for plain tools in a worktree with the same change. It is added to each floor. */
  plain?(scene: Scene): string;
  /** Work that is no script: it gives the milliseconds that it took without Decklog. */
  bare?(scene: Scene): Promise<number>;
  /** Whether a bare start of the harness, with one answer, is added too. */
  startsAgent?: true;
  /** Whether to say how long it kept another person's write waiting. */
  isHeavy?: true;
}
