import type { Statement } from 'better-sqlite3';
import type { Position } from '../../event-log/index.js';
import type { ReadModelDatabase } from '../../event-sourcing/index.js';
import type { Conversation } from '../conversation.js';
import type { AddressedRecord } from '../records/held-records.js';
import { isDormant } from '../runs/duties.js';

export type Listing = 'catalogue' | 'drafts';

export interface ListingChange {
  listing: Listing;
  actor: string;
  conversation: string;
  position: Position;
}

interface Decided {
  before: Conversation | null;
  after: Conversation;
  state: Conversation;
  records: AddressedRecord[];
  revision: number;
  position: Position;
}

/** For each actor, which conversations are in their catalogue or hold their drafts, and when each last changed. */
export class ListingTable {
  static readonly SQL = `
    CREATE TABLE conversation_listings (
      listing TEXT, actor TEXT, conversation TEXT, first_position INTEGER NOT NULL, position INTEGER NOT NULL,
      revision INTEGER NOT NULL, granted INTEGER NOT NULL, archived INTEGER NOT NULL,
      PRIMARY KEY (listing, actor, conversation)
    ) WITHOUT ROWID;
    CREATE INDEX conversation_listings_by_change ON conversation_listings (listing, actor, position);
    CREATE INDEX conversation_listings_by_age ON conversation_listings (listing, actor, first_position);
    CREATE TABLE wakeful_conversations (id TEXT PRIMARY KEY) WITHOUT ROWID;`;

  private readonly upsert: Statement<
    [ListingChange & { revision: number; granted: number; archived: number }]
  >;
  private readonly selectNextChange: Statement<[Listing, string, Position], ListingChange>;
  private readonly selectRevision: Statement<[Listing, string, string], number>;
  private readonly selectCatalogue: Statement<
    [string, number, Position, number],
    { conversation: string; listedAt: Position }
  >;
  private readonly wake: Statement<[string]>;
  private readonly putToRest: Statement<[string]>;
  private readonly selectWakeful: Statement<[], string>;

  constructor(database: ReadModelDatabase) {
    this.upsert = database.prepare(`
      INSERT INTO conversation_listings VALUES (:listing, :actor, :conversation, :position, :position, :revision, :granted, :archived)
      ON CONFLICT DO UPDATE SET position = :position, revision = :revision, granted = :granted, archived = :archived`);
    this.selectNextChange = database.prepare(`
      SELECT listing, actor, conversation, position FROM conversation_listings
      WHERE listing = ? AND actor = ? AND position > ? ORDER BY position LIMIT 1`);
    this.selectRevision = database
      .prepare<[Listing, string, string], number>(
        'SELECT revision FROM conversation_listings WHERE listing = ? AND actor = ? AND conversation = ?',
      )
      .pluck();
    this.selectCatalogue = database.prepare(`
      SELECT conversation, first_position AS listedAt FROM conversation_listings
      WHERE listing = 'catalogue' AND actor = ? AND granted AND archived = ? AND first_position <= ? ORDER BY first_position DESC LIMIT ?`);
    this.wake = database.prepare('INSERT OR IGNORE INTO wakeful_conversations VALUES (?)');
    this.putToRest = database.prepare('DELETE FROM wakeful_conversations WHERE id = ?');
    this.selectWakeful = database.prepare<[], string>('SELECT id FROM wakeful_conversations').pluck();
  }

  write(decided: Decided): ListingChange[] {
    const { state, revision, position } = decided;
    (isDormant(state) ? this.putToRest : this.wake).run(state.id);
    const changes = (['catalogue', 'drafts'] as const).flatMap((listing) =>
      [...new Set(affectedActors(listing, decided))].map((actor) => ({
        listing,
        actor,
        conversation: state.id,
        position,
      })),
    );
    for (const change of changes) {
      const granted = state.grants.some(({ actor }) => actor === change.actor);
      this.upsert.run({ ...change, revision, granted: Number(granted), archived: Number(state.archived) });
    }
    return changes;
  }

  nextChange(listing: Listing, actor: string, after: Position): ListingChange | undefined {
    return this.selectNextChange.get(listing, actor, after);
  }

  /** The stream revision at which the actor's drafts or uploads last changed. */
  draftsRevision(conversation: string, actor: string): number {
    return this.selectRevision.get('drafts', actor, conversation) ?? 0;
  }

  /** Newest first, by when each was first shared with the actor: an order that activity does not disturb. */
  catalogue(
    actor: string,
    archived: boolean,
    from: Position,
    limit: number,
  ): { conversation: string; listedAt: Position }[] {
    return this.selectCatalogue.all(actor, Number(archived), from, limit);
  }

  wakeful(): string[] {
    return this.selectWakeful.all();
  }
}

function affectedActors(listing: Listing, { before, after, records }: Decided): string[] {
  const regranted = records.flatMap(({ record }) => (record.kind === 'grant' ? [record.actor] : []));
  if (listing === 'drafts') {
    const authors = records.flatMap(({ record }) =>
      record.kind === 'draft' || record.kind === 'upload' ? [record.actor] : [],
    );
    return [...authors, ...regranted.filter((actor) => after.drafts.some((draft) => draft.actor === actor))];
  }
  const changedForAll =
    after.announced.length > 0 ||
    before?.binding !== after.binding ||
    before.title !== after.title ||
    before.archived !== after.archived;
  return changedForAll ? after.grants.map(({ actor }) => actor) : regranted;
}
