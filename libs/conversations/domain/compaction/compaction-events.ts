import type { Evolvers } from '../conversation.js';

/** The latest one that was asked for in a run. Those that a harness makes by itself are only messages. */
export interface Compaction {
  id: string;
  ended: boolean;
  problem: string | null;
}

export type CompactionEvent =
  | { type: 'compaction-requested'; compaction: string }
  | { type: 'compaction-ended'; compaction: string; problem: string | null };

export const compactionEvolvers: Evolvers<CompactionEvent> = {
  'compaction-requested'(conversation, { compaction }, at) {
    conversation.run.compaction = { id: compaction, ended: false, problem: null };
    conversation.lastActivityAt = at;
  },

  'compaction-ended'(conversation, { compaction, problem }, at) {
    conversation.run.compaction = { id: compaction, ended: true, problem };
    conversation.lastActivityAt = at;
  },
};
