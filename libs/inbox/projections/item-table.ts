import type { Statement } from 'better-sqlite3';
import type { AttentionItem } from '../../contracts/index.js';
import type { Position, StoredEvent } from '../../event-log/index.js';
import { Sql } from '../../event-sourcing/index.js';
import type { InboxEvent } from '../domain/inbox.js';
import type { News } from '../domain/news.js';

/** The title is not held: it is read when the item is, so that it is always the subject's present one. */
export type HeldItem = Omit<AttentionItem, 'subject' | 'title'> & { raisedAt: Position };

export interface ItemChange {
  actor: string;
  id: string;
  position: Position;
}

const COLUMNS = 'id, revision, kind, reason, tool, at, raised_position AS raisedAt';
const CHANGE = 'RETURNING actor, id, position';

/** A row for each actor and subject. One that no longer waits stays, so that a feed that resumes is told. */
export class ItemTable {
  static readonly SQL = `
    CREATE TABLE attention_items (
      id TEXT, actor TEXT, revision INTEGER NOT NULL, kind TEXT NOT NULL, reason TEXT, tool TEXT, at TEXT NOT NULL,
      raised_position INTEGER NOT NULL, position INTEGER NOT NULL, waits INTEGER NOT NULL, PRIMARY KEY (id, actor)
    ) WITHOUT ROWID;
    CREATE INDEX attention_items_by_change ON attention_items (actor, position);
    CREATE INDEX waiting_attention_items ON attention_items (actor, raised_position) WHERE waits;`;

  private readonly raise: Statement<[object], ItemChange>;
  private readonly end: Statement<[object], ItemChange>;
  private readonly touch: Statement<[Position, string], ItemChange>;
  private readonly endOne: Statement<[Position, string, string, number], ItemChange>;
  private readonly selectOne: Statement<[string, string], HeldItem>;
  private readonly selectNewest: Statement<[string, Position, number], HeldItem>;
  private readonly selectNextChange: Statement<[string, Position], ItemChange>;

  constructor(database: Sql) {
    this.raise = database.prepare(`
      REPLACE INTO attention_items
      VALUES (:id, :actor, :revision, :kind, :reason, :tool, :at, :position, :position, 1) ${CHANGE}`);
    this.end = database.prepare(`
      UPDATE attention_items SET waits = 0, position = :position WHERE id = :id AND waits
      AND (kind IN (SELECT value FROM json_each(:kinds)) OR actor IN (SELECT value FROM json_each(:actors))) ${CHANGE}`);
    this.touch = database.prepare(`UPDATE attention_items SET position = ? WHERE id = ? AND waits ${CHANGE}`);
    this.endOne = database.prepare(`
      UPDATE attention_items SET waits = 0, position = ? WHERE id = ? AND actor = ? AND revision = ? AND waits ${CHANGE}`);
    this.selectOne = database.prepare(
      `SELECT ${COLUMNS} FROM attention_items WHERE id = ? AND actor = ? AND waits`,
    );
    this.selectNewest = database.prepare(`
      SELECT ${COLUMNS} FROM attention_items WHERE actor = ? AND waits AND raised_position <= ?
      ORDER BY raised_position DESC LIMIT ?`);
    this.selectNextChange = database.prepare(
      'SELECT actor, id, position FROM attention_items WHERE actor = ? AND position > ? ORDER BY position LIMIT 1',
    );
  }

  write(news: News, { stream: id, revision, position, metadata: { at } }: StoredEvent): ItemChange[] {
    const { raised, isRepeat, settled = [], released = [], retitled } = news;
    const changes = retitled ? this.touch.all(position, id) : [];
    if (settled.length + released.length > 0) {
      const [kinds, actors] = [JSON.stringify(settled), JSON.stringify(released)];
      changes.push(...this.end.all({ id, position, kinds, actors }));
    }
    if (raised) {
      const { actors, ...notice } = raised;
      for (const actor of actors) {
        if (isRepeat && this.find(actor, id)?.kind === notice.kind) continue;
        changes.push(...this.raise.all({ ...notice, id, actor, revision, at, position }));
      }
    }
    return [...new Map(changes.map((change) => [change.actor, change])).values()];
  }

  clear(actor: string, { item, revision }: InboxEvent, position: Position): ItemChange[] {
    return this.endOne.all(position, item, actor, revision);
  }

  find(actor: string, id: string): HeldItem | undefined {
    return this.selectOne.get(id, actor);
  }

  /** Those raised at or before a position, newest first. */
  newest(actor: string, from: Position, limit: number): HeldItem[] {
    return this.selectNewest.all(actor, from, limit);
  }

  nextChange(actor: string, after: Position): ItemChange | undefined {
    return this.selectNextChange.get(actor, after);
  }
}
