import type { Statement } from 'better-sqlite3';
import { textOf, type ChatEvent } from '../../../libs/contracts/index.js';
import type { ReadModelDatabase } from '../../../libs/event-sourcing/index.js';

/** Finds what a block had streamed before one of its deltas, wherever a reader began. */
export class EarlierDeltas {
  private readonly selectBefore: Statement<[string, number], string>;

  constructor(database: ReadModelDatabase) {
    this.selectBefore = database
      .prepare<[string, number], string>(
        'SELECT json FROM conversation_events WHERE conversation = ? AND sequence < ? ORDER BY sequence DESC',
      )
      .pluck();
  }

  /** Newest first. */
  *of({ target, sequence, message, type, content }: ChatEvent): Generator<string> {
    for (const json of this.selectBefore.iterate(target.conversation, sequence)) {
      const earlier = JSON.parse(json) as ChatEvent;
      const [block] = earlier.content;
      if (earlier.message !== message) continue;
      if (earlier.type === 'message-start' || earlier.type === 'tool-start') return;
      if (earlier.type !== type || !block || block.block !== content[0]?.block) continue;
      yield textOf(block);
      if (earlier.updateMode === 'replace') return;
    }
  }
}
