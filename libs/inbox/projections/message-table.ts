import type { Statement } from 'better-sqlite3';
import type { AttentionKind } from '../../contracts/index.js';
import type { Position, StoredEvent } from '../../event-log/index.js';
import { Sql } from '../../event-sourcing/index.js';
import type { Notice } from '../domain/news.js';
import type { EventRef } from '../domain/webhook-events.js';

/** Its id is that of the event behind it, and so is the same on every server and after every rebuild. */
export interface HeldMessage extends Notice, EventRef {
  id: string;
  at: string;
}

export interface MessageFilter {
  kinds: readonly AttentionKind[];
  /** Null for everybody's. */
  actors: string[] | null;
}

const WANTED = `
  position > :after AND kind IN (SELECT value FROM json_each(:kinds))
  AND (:actors IS NULL OR EXISTS (
    SELECT 1 FROM json_each(message, '$.actors') WHERE value IN (SELECT value FROM json_each(:actors))
  ))`;

/** Every notice that was ever raised, in the order of the log. Each webhook reads it from its own checkpoint. */
export class MessageTable {
  static readonly SQL = `
    CREATE TABLE attention_messages (position INTEGER PRIMARY KEY, kind TEXT NOT NULL, message TEXT NOT NULL);`;

  private readonly insert: Statement<[Position, AttentionKind, string]>;
  private readonly selectNext: Statement<[object], string>;
  private readonly selectCount: Statement<[object], number>;

  constructor(database: Sql) {
    this.insert = database.prepare('INSERT INTO attention_messages VALUES (?, ?, ?)');
    this.selectNext = database
      .prepare<[object], string>(
        `SELECT message FROM attention_messages WHERE ${WANTED} ORDER BY position LIMIT 1`,
      )
      .pluck();
    this.selectCount = database
      .prepare<[object], number>(`SELECT count(*) FROM attention_messages WHERE ${WANTED}`)
      .pluck();
  }

  write(notice: Notice, { id, stream, revision, position, metadata: { at } }: StoredEvent): void {
    const message: HeldMessage = { ...notice, id, stream, revision, at };
    this.insert.run(position, notice.kind, JSON.stringify(message));
  }

  next(after: Position, filter: MessageFilter): HeldMessage | undefined {
    const json = this.selectNext.get(parametersOf(after, filter));
    return json === undefined ? undefined : (JSON.parse(json) as HeldMessage);
  }

  count(after: Position, filter: MessageFilter): number {
    return this.selectCount.get(parametersOf(after, filter)) ?? 0;
  }
}

function parametersOf(after: Position, { kinds, actors }: MessageFilter): object {
  return { after, kinds: JSON.stringify(kinds), actors: actors && JSON.stringify(actors) };
}
