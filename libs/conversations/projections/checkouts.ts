import type { Position } from '../../event-log/index.js';
import { on, Projection, ReadModel } from '../../event-sourcing/index.js';
import type { SnapshottedTurn } from '../domain/turns/checkout.js';
import { conversationStreams } from '../domain/decider.js';
import type { ConversationEvent } from '../domain/state/events.js';
import type { ConversationStep } from './conversations.js';

/** The snapshots of each turn, and the conversations that have a worktree. */
@Projection({
  name: 'checkouts',
  version: 1,
  tables: `
    CREATE TABLE conversation_turns (
      conversation TEXT, item TEXT, turn INTEGER, started_at TEXT, tree_before TEXT, tree_after TEXT, problem TEXT,
      PRIMARY KEY (conversation, item)
    ) WITHOUT ROWID;
    CREATE INDEX conversation_turns_in_order ON conversation_turns (conversation, turn);
    CREATE TABLE worktrees (conversation TEXT PRIMARY KEY, creator TEXT NOT NULL, position INTEGER NOT NULL) WITHOUT ROWID;`,
})
export class CheckoutHistory extends ReadModel {
  readonly reads = [
    on(conversationStreams, (step) => step.events.forEach((event) => this.write(event, step))),
  ];

  turns(conversation: string): SnapshottedTurn[] {
    const sql = `SELECT turn, started_at AS startedAt, tree_before AS "before", tree_after AS "after", problem
      FROM conversation_turns WHERE conversation = ? AND turn IS NOT NULL ORDER BY turn`;
    return this.sql.all(sql, conversation);
  }

  /** Newest first: everyone's, or those of one creator. */
  worktrees(
    creator: string | null,
    from: Position,
    limit: number,
  ): { conversation: string; position: Position }[] {
    const sql = `SELECT conversation, position FROM worktrees
      WHERE (:creator IS NULL OR creator = :creator) AND position <= :from ORDER BY position DESC LIMIT :limit`;
    return this.sql.all(sql, { creator, from, limit });
  }

  private write(event: ConversationEvent, { id, after, position, at }: ConversationStep): void {
    if (event.type === 'worktree-opened')
      this.sql.run('REPLACE INTO worktrees VALUES (?, ?, ?)', id, after.creator, position);
    else if (event.type === 'worktree-removed')
      this.sql.run('DELETE FROM worktrees WHERE conversation = ?', id);
    else if (event.type === 'snapshot-taken' || event.type === 'snapshot-failed') {
      const found =
        event.type === 'snapshot-taken' ? { [event.edge]: event.tree } : { problem: event.problem };
      this.sql.run(
        `INSERT INTO conversation_turns VALUES (:id, :item, NULL, NULL, :before, :after, :problem)
        ON CONFLICT DO UPDATE SET tree_before = coalesce(tree_before, :before), tree_after = :after`,
        { id, item: event.item, before: null, after: null, problem: null, ...found },
      );
    } else if ('item' in event && mayHaveReachedAgent(event)) {
      this.sql.run(
        `INSERT INTO conversation_turns (conversation, item, started_at, turn)
        VALUES (:id, :item, :at, (SELECT coalesce(max(turn), 0) + 1 FROM conversation_turns WHERE conversation = :id))
        ON CONFLICT DO UPDATE SET turn = excluded.turn, started_at = :at WHERE turn IS NULL`,
        { id, item: event.item, at },
      );
    }
  }
}

function mayHaveReachedAgent(event: ConversationEvent): boolean {
  return (
    event.type === 'prompt-acknowledged' ||
    (event.type === 'prompt-abandoned' && event.state === 'delivery-unknown')
  );
}
