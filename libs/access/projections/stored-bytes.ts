import { jsonSize } from '../../event-log/index.js';
import { Projection, ReadModel, Sql, type StoredDecision } from '../../event-sourcing/index.js';

/** About what an event's id, type and metadata take. */
const ENVELOPE_BYTES = 512;

/** How much of the log each actor has written, through any server. */
@Projection({
  name: 'stored-bytes',
  version: 1,
  tables: 'CREATE TABLE stored_bytes (actor TEXT PRIMARY KEY, bytes INTEGER NOT NULL) WITHOUT ROWID',
})
export class StoredBytes extends ReadModel {
  /** A quota is no reason to refuse all work while this is rebuilt, so it then counts what it has so far. */
  private readonly soFar = new Sql(this.status.store.database, this.status.store);

  readonly reads = [];

  override readAll(decisions: StoredDecision[]): void {
    const added = new Map<string, number>();
    for (const { stored } of decisions)
      for (const {
        data,
        metadata: { actor },
      } of stored)
        added.set(actor, (added.get(actor) ?? 0) + jsonSize(data) + ENVELOPE_BYTES);
    const add =
      'INSERT INTO stored_bytes VALUES (?, ?) ON CONFLICT DO UPDATE SET bytes = bytes + excluded.bytes';
    for (const [actor, bytes] of added) this.sql.run(add, actor, bytes);
  }

  of(actor: string): number {
    return this.soFar.column<number>('SELECT bytes FROM stored_bytes WHERE actor = ?', actor)[0] ?? 0;
  }
}
