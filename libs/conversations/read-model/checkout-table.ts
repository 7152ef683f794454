import type { Statement } from 'better-sqlite3';
import type { Position } from '../../event-log/index.js';
import type { ReadModelDatabase } from '../../event-sourcing/index.js';
import type { SnapshottedTurn } from '../checkout/diff-span.js';
import type { ConversationEvent } from '../events.js';
import type { ConversationStep } from './conversation-read-model.js';

interface Prompt {
  conversation: string;
  item: string;
}

type Snapshots = Pick<SnapshottedTurn, 'before' | 'after' | 'problem'>;

interface ListedWorktree {
  conversation: string;
  position: Position;
}

/** The snapshots of each turn, and the conversations that have a worktree. */
export class CheckoutTable {
  static readonly SQL = `
    CREATE TABLE conversation_turns (
      conversation TEXT, item TEXT, turn INTEGER, started_at TEXT, tree_before TEXT, tree_after TEXT, problem TEXT,
      PRIMARY KEY (conversation, item)
    ) WITHOUT ROWID;
    CREATE INDEX conversation_turns_in_order ON conversation_turns (conversation, turn);
    CREATE TABLE worktrees (conversation TEXT PRIMARY KEY, creator TEXT NOT NULL, position INTEGER NOT NULL) WITHOUT ROWID;`;

  private readonly noteSnapshot: Statement<[Prompt & Snapshots]>;
  private readonly numberTurn: Statement<[Prompt & { at: string }]>;
  private readonly selectTurns: Statement<[string], SnapshottedTurn>;
  private readonly addWorktree: Statement<[string, string, Position]>;
  private readonly dropWorktree: Statement<[string]>;
  private readonly selectWorktrees: Statement<
    [{ creator: string | null; from: Position; limit: number }],
    ListedWorktree
  >;

  constructor(database: ReadModelDatabase) {
    this.noteSnapshot = database.prepare(`
      INSERT INTO conversation_turns VALUES (:conversation, :item, NULL, NULL, :before, :after, :problem)
      ON CONFLICT DO UPDATE SET tree_before = coalesce(tree_before, :before), tree_after = :after`);
    this.numberTurn = database.prepare(`
      INSERT INTO conversation_turns (conversation, item, started_at, turn) VALUES (:conversation, :item, :at,
        (SELECT coalesce(max(turn), 0) + 1 FROM conversation_turns WHERE conversation = :conversation))
      ON CONFLICT DO UPDATE SET turn = excluded.turn, started_at = :at WHERE turn IS NULL`);
    this.selectTurns = database.prepare(`
      SELECT turn, started_at AS startedAt, tree_before AS "before", tree_after AS "after", problem
      FROM conversation_turns WHERE conversation = ? AND turn IS NOT NULL ORDER BY turn`);
    this.addWorktree = database.prepare('INSERT OR REPLACE INTO worktrees VALUES (?, ?, ?)');
    this.dropWorktree = database.prepare('DELETE FROM worktrees WHERE conversation = ?');
    this.selectWorktrees = database.prepare(`
      SELECT conversation, position FROM worktrees
      WHERE (:creator IS NULL OR creator = :creator) AND position <= :from ORDER BY position DESC LIMIT :limit`);
  }

  write({ after: { id: conversation, creator }, events, position, at }: ConversationStep): void {
    for (const event of events) {
      if (event.type === 'worktree-opened') this.addWorktree.run(conversation, creator, position);
      else if (event.type === 'worktree-removed') this.dropWorktree.run(conversation);
      else if (event.type === 'snapshot-taken' || event.type === 'snapshot-failed') {
        const found =
          event.type === 'snapshot-taken' ? { [event.edge]: event.tree } : { problem: event.problem };
        this.noteSnapshot.run({ conversation, item: event.item, ...NO_SNAPSHOTS, ...found });
      } else if ('item' in event && mayHaveReachedAgent(event))
        this.numberTurn.run({ conversation, item: event.item, at });
    }
  }

  turns(conversation: string): SnapshottedTurn[] {
    return this.selectTurns.all(conversation);
  }

  /** Newest first: everyone's, or those of one creator. */
  worktrees(creator: string | null, from: Position, limit: number): ListedWorktree[] {
    return this.selectWorktrees.all({ creator, from, limit });
  }
}

const NO_SNAPSHOTS: Snapshots = { before: null, after: null, problem: null };

function mayHaveReachedAgent(event: ConversationEvent): boolean {
  return (
    event.type === 'prompt-acknowledged' ||
    (event.type === 'prompt-abandoned' && event.state === 'delivery-unknown')
  );
}
