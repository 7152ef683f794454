import type { AttentionKind } from '../../contracts/index.js';

/** Something that waits for people. It holds codes and names, and nothing that anyone wrote. */
export interface Notice {
  kind: AttentionKind;
  reason: string | null;
  tool: string | null;
  actors: string[];
}

/** What one decision means for the inboxes that hold its conversation, task or execution. */
export interface News {
  /** It replaces whatever its actors had for this subject. */
  raised?: Notice;
  /** True when `raised` is nothing new, and is only put to people who may not have it yet. */
  isRepeat?: boolean;
  /** The kinds that wait for nobody any more. */
  settled?: readonly AttentionKind[];
  /** The actors for whom nothing waits here any more. */
  released?: string[];
  retitled?: boolean;
}
