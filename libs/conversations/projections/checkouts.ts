import { parentCallOf } from '../../contracts/index.js';
import type { Position } from '../../event-log/index.js';
import { on, Projection, ReadModel } from '../../event-sourcing/index.js';
import { conversationStreams } from '../domain/decider.js';
import type { ConversationEvent } from '../domain/state/events.js';
import type { SnapshottedTurn } from '../domain/turns/checkout.js';
import type { ConversationStep } from './conversations.js';

const MARKS_LENGTH = 600;

/** The snapshots of each turn, and the conversations that have a worktree. */
@Projection({
  name: 'checkouts',
  version: 2,
  tables: `
    CREATE TABLE conversation_turns (
      conversation TEXT, item TEXT, turn INTEGER, started_at TEXT, tree_before TEXT, tree_after TEXT, problem TEXT,
      head TEXT, undoes INTEGER, native_session TEXT, marks TEXT NOT NULL DEFAULT '',
      PRIMARY KEY (conversation, item)
    ) WITHOUT ROWID;
    CREATE INDEX conversation_turns_in_order ON conversation_turns (conversation, turn);
    CREATE TABLE worktrees (conversation TEXT PRIMARY KEY, creator TEXT NOT NULL, position INTEGER NOT NULL) WITHOUT ROWID;`,
})
export class CheckoutHistory extends ReadModel {
  readonly reads = [
    on(conversationStreams, (step) => step.events.forEach((event) => this.write(event, step))),
  ];

  /** From 0, they begin with what a fork inherited. */
  turns(conversation: string, first = 1): SnapshottedTurn[] {
    const sql = `SELECT turn, item, started_at AS startedAt, tree_before AS "before", tree_after AS "after", problem,
      head, undoes, native_session AS nativeSession, marks
      FROM conversation_turns WHERE conversation = ? AND turn >= ? ORDER BY turn`;
    return this.sql.all(sql, conversation, first);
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
    else if (event.type === 'conversation-handed-over')
      this.sql.run('UPDATE worktrees SET creator = ? WHERE conversation = ?', event.to, id);
    else if (event.type === 'worktree-removed')
      this.sql.run('DELETE FROM worktrees WHERE conversation = ?', id);
    else if (event.type === 'snapshot-taken' || event.type === 'snapshot-failed') {
      const { item } = event;
      const found =
        event.type === 'snapshot-taken'
          ? { [event.edge]: event.tree, head: event.head ?? null }
          : { problem: event.problem };
      const turn = item === after.forked?.source ? 0 : null;
      this.sql.run(
        `INSERT INTO conversation_turns (conversation, item, turn, tree_before, tree_after, problem, head)
        VALUES (:id, :item, :turn, :before, :after, :problem, :head)
        ON CONFLICT DO UPDATE SET tree_before = coalesce(:before, tree_before), tree_after = :after, head = coalesce(:head, head)`,
        { id, item, turn, before: null, after: null, problem: null, head: null, ...found },
      );
      if (item === after.undo?.id) this.count({ id, item, at, undoes: after.undo.to, session: null });
    } else if ('item' in event && mayHaveReachedAgent(event)) {
      this.count({ id, item: event.item, at, undoes: null, session: after.binding.nativeSession });
    } else if (event.type === 'native-entries-found') {
      this.mark(id, event.entries.map(({ native }) => native).join(' '));
    } else if (
      event.type === 'message-ended' &&
      event.nativeEntry !== event.message &&
      !parentCallOf(event.message)
    ) {
      this.mark(id, event.nativeEntry);
    }
  }

  private count(turn: Record<'id' | 'item' | 'at' | 'undoes' | 'session', string | number | null>): void {
    this.sql.run(
      `INSERT INTO conversation_turns (conversation, item, started_at, undoes, native_session, turn)
      VALUES (:id, :item, :at, :undoes, :session,
        (SELECT coalesce(max(turn), 0) + 1 FROM conversation_turns WHERE conversation = :id))
      ON CONFLICT DO UPDATE SET turn = excluded.turn, started_at = :at, undoes = :undoes, native_session = :session
      WHERE turn IS NULL`,
      turn,
    );
  }

  private mark(id: string, marks: string): void {
    this.sql.run(
      `UPDATE conversation_turns SET marks = substr(marks || ' ' || :marks, -${MARKS_LENGTH})
      WHERE conversation = :id AND item = (
        SELECT item FROM conversation_turns WHERE conversation = :id AND turn > 0 AND undoes IS NULL ORDER BY turn DESC LIMIT 1
      )`,
      { id, marks },
    );
  }
}

function mayHaveReachedAgent(event: ConversationEvent): boolean {
  return (
    event.type === 'prompt-acknowledged' ||
    event.type === 'own-turn-started' ||
    (event.type === 'prompt-abandoned' && event.state === 'delivery-unknown')
  );
}
