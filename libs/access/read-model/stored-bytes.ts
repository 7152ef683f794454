import type { Statement } from 'better-sqlite3';
import { jsonSize } from '../../event-log/index.js';
import type {
  Projection,
  ProjectionUpdate,
  ReadModelDatabase,
  ReadModelSchema,
  StoredDecision,
} from '../../event-sourcing/index.js';

/** About what an event's id, type and metadata take. */
const ENVELOPE_BYTES = 512;

export const storedBytesSchema: ReadModelSchema = {
  name: 'stored-bytes',
  version: 1,
  sql: 'CREATE TABLE stored_bytes (actor TEXT PRIMARY KEY, bytes INTEGER NOT NULL) WITHOUT ROWID;',
};

/** How much of the log each actor has written, through any server. */
export class StoredBytes implements Projection {
  private readonly totals: Map<string, number>;
  private readonly save: Statement<[string, number]>;

  constructor(database: ReadModelDatabase) {
    const saved = database.prepare<[], [string, number]>('SELECT actor, bytes FROM stored_bytes').raw();
    this.totals = new Map(saved.all());
    this.save = database.prepare('INSERT OR REPLACE INTO stored_bytes VALUES (?, ?)');
  }

  of(actor: string): number {
    return this.totals.get(actor) ?? 0;
  }

  prepare(decisions: StoredDecision[]): Promise<ProjectionUpdate> {
    const totals = new Map<string, number>();
    for (const { events } of decisions) {
      for (const { data, metadata } of events) {
        const before = totals.get(metadata.actor) ?? this.of(metadata.actor);
        totals.set(metadata.actor, before + jsonSize(data) + ENVELOPE_BYTES);
      }
    }
    return Promise.resolve({
      write: () => {
        for (const [actor, bytes] of totals) this.save.run(actor, bytes);
      },
      publish: () => {
        for (const [actor, bytes] of totals) this.totals.set(actor, bytes);
      },
    });
  }
}
