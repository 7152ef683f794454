import { isDeepStrictEqual } from 'node:util';
import { findableText } from '../../contracts/title-words.js';
import type { Position } from '../../event-log/index.js';
import { Projection, ReadModel, type CursorPlace } from '../../event-sourcing/index.js';
import type { Conversation } from '../domain/state/conversation.js';
import { hasBackgroundWork } from '../domain/state/queries.js';
import { onActivity, type ConversationStep } from './conversations.js';
import { changedIn } from './feed/records.js';

export type Listing = 'catalogue' | 'drafts';

export interface ListingChange {
  listing: Listing;
  actor: string;
  /** The conversation's. */
  id: string;
  position: Position;
}

export interface ListFilter {
  archived: boolean;
  /** Only those whose agent is not stopped. */
  running: boolean;
  /** Otherwise by when each was first shared with the actor: an order that activity does not disturb. */
  byActivity: boolean;
  /** As `wordsSought` gives them. */
  words: string[];
}

const LISTED = "listing = 'catalogue' AND granted";

/** For each actor, which conversations are in their list or hold their drafts, and when each last changed. */
@Projection({
  name: 'conversation-listings',
  version: 4,
  tables: `
    CREATE TABLE conversation_listings (
      listing TEXT, actor TEXT, conversation TEXT, first_position INTEGER NOT NULL, position INTEGER NOT NULL,
      revision INTEGER NOT NULL, granted INTEGER NOT NULL, archived INTEGER NOT NULL,
      running INTEGER NOT NULL, activity INTEGER NOT NULL, words TEXT NOT NULL,
      PRIMARY KEY (listing, actor, conversation)
    ) WITHOUT ROWID;
    CREATE INDEX conversation_listings_by_change ON conversation_listings (listing, actor, position);
    CREATE INDEX conversations_by_first_position ON conversation_listings (actor, archived, first_position) WHERE ${LISTED};
    CREATE INDEX conversations_by_activity ON conversation_listings (actor, archived, activity, first_position) WHERE ${LISTED};
    CREATE INDEX running_conversations ON conversation_listings (actor) WHERE ${LISTED} AND running;`,
})
export class Listings extends ReadModel<ListingChange> {
  readonly reads = [onActivity((step) => this.write(step))];

  nextChange(
    listing: Listing,
    actor: string,
    after: Position,
  ): { id: string; position: Position } | undefined {
    const sql = `SELECT conversation AS id, position FROM conversation_listings
      WHERE listing = ? AND actor = ? AND position > ? ORDER BY position LIMIT 1`;
    return this.sql.get(sql, listing, actor, after);
  }

  /** The stream revision at which the actor's drafts or uploads last changed. */
  draftsRevision(conversation: string, actor: string): number {
    const sql =
      "SELECT revision FROM conversation_listings WHERE listing = 'drafts' AND actor = ? AND conversation = ?";
    return this.sql.column<number>(sql, actor, conversation)[0] ?? 0;
  }

  /** Newest first, and only as far as they are read. The two numbers of a cursor are the activity and the first position. */
  newest(
    actor: string,
    { archived, running, byActivity, words }: ListFilter,
    from: CursorPlace,
  ): Iterable<CursorPlace & { id: string }> {
    const order = byActivity ? 'activity' : 'first_position';
    const sql = `SELECT conversation AS id, ${byActivity ? order : 0} AS snapshot, first_position AS offset
      FROM conversation_listings INDEXED BY ${running ? 'running_conversations' : `conversations_by_${order}`}
      WHERE ${LISTED} ${running ? 'AND running' : ''} AND actor = :actor AND archived = :archived
        AND ${byActivity ? '(activity, first_position) <= (:snapshot, :offset)' : 'first_position <= :offset'}
        AND NOT EXISTS (SELECT 1 FROM json_each(:words) WHERE instr(words, value) = 0)
      ORDER BY ${byActivity ? 'activity DESC,' : ''} first_position DESC`;
    return this.sql.iterate(sql, {
      actor,
      archived: Number(archived),
      words: JSON.stringify(words),
      ...from,
    });
  }

  startingWith(actor: string, start: string, limit: number): string[] {
    const sql = `SELECT conversation FROM conversation_listings WHERE listing = 'catalogue' AND actor = ?
      AND conversation BETWEEN ? AND ? AND granted ORDER BY conversation LIMIT ?`;
    return this.sql.column(sql, actor, start, `${start}~`, limit);
  }

  private write(step: ConversationStep): void {
    const { id, state, head, position } = step;

    for (const listing of ['catalogue', 'drafts'] as const) {
      for (const actor of new Set(affectedActors(listing, step))) {
        const granted = Number(state.grants.some((grant) => grant.actor === actor));
        this.sql.run(
          `INSERT INTO conversation_listings VALUES (:listing, :actor, :id, :position, :position, :revision, :granted, :archived,
            :running, :activity, :words)
          ON CONFLICT DO UPDATE SET position = :position, revision = :revision, granted = :granted, archived = :archived,
            running = :running, activity = :activity, words = :words`,
          {
            listing,
            actor,
            id,
            position,
            revision: head.revision,
            granted,
            archived: Number(state.archived),
            running: Number(state.binding.state !== 'stopped'),
            activity: Math.max(0, Date.parse(state.lastActivityAt) || 0),
            words: findableText(state.title, state.binding.scope.workspace),
          },
        );
        this.publish({ listing, actor, id, position });
      }
    }
  }
}

function affectedActors(listing: Listing, { before, after, state }: ConversationStep): string[] {
  const regranted = changedIn(before?.grants, after.grants).map(({ actor }) => actor);
  if (listing === 'drafts') {
    const changed = [
      ...changedIn(before?.drafts, after.drafts),
      ...changedIn(before?.uploads, after.uploads),
    ];
    const keepers = regranted.filter((actor) => after.drafts.some((draft) => draft.actor === actor));
    return [...changed.map(({ actor }) => actor), ...keepers];
  }
  const isAsItWas = before && isDeepStrictEqual(listedPartsOf(before), listedPartsOf(state));
  return isAsItWas ? regranted : after.grants.map(({ actor }) => actor);
}

/** What an item of the list and its status depend on. */
function listedPartsOf(conversation: Conversation): unknown[] {
  const { title, archived, lastActivityAt, hasHistory, binding, run, queue, questions } = conversation;
  return [
    title,
    archived,
    lastActivityAt,
    hasHistory,
    binding,
    run.hostAway,
    run.compaction,
    run.ownTurn,
    conversation.dialogs.length,
    hasBackgroundWork(conversation),
    queue,
    questions.length,
  ];
}
