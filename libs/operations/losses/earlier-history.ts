import Database from 'better-sqlite3';
import { AuditTrail, entriesBefore, type HeldEntry } from '../../audit/index.js';
import type { EventLog, Position } from '../../event-log/index.js';
import {
  Checkpoint,
  loadSnapshot,
  positionOf,
  Sql,
  StoppedStreams,
  streamName,
  type Decider,
  type DomainEvent,
  type ReadModelDatabase,
  type RecalledEvent,
} from '../../event-sourcing/index.js';

const ENTRIES_PER_READ = 500;
const NEWEST = Number.MAX_SAFE_INTEGER;

/** What the read models recall of a history that the log has lost a part of. */
export class EarlierHistory {
  private readonly database: ReadModelDatabase;
  private readonly sql: Sql;
  private readonly checkpoint: Checkpoint;

  constructor(file: string) {
    this.database = new Database(file, { fileMustExist: true });
    this.sql = new Sql(this.database);
    this.checkpoint = new Checkpoint(this.sql);
  }

  get position(): Position {
    return this.checkpoint.position();
  }

  async isContinuedBy(log: EventLog): Promise<boolean> {
    return (await this.checkpoint.findIn(log)) !== 'lost';
  }

  stateOf<State, F extends DomainEvent>(kind: Decider<State, F>, id: string): State {
    return loadSnapshot<State>(this.sql, streamName(kind, id))?.state ?? kind.initial;
  }

  /** A snapshot lags by up to 100 events of streamed text or output, so a stream that lost only those is not found. */
  async streamsCutIn(log: EventLog, replayed: ReadModelDatabase): Promise<string[]> {
    const present = new Sql(replayed);
    const stopped = new StoppedStreams(present);
    const heads = this.sql.all<RecalledEvent>(
      "SELECT stream, folded ->> '$.head.revision' AS revision, folded ->> '$.head.hash' AS hash FROM snapshots",
    );
    const cut = new Set<string>();
    for (const head of [...heads, this.checkpoint.event()]) {
      if (!head || stopped.erased(head.stream) || loadSnapshot(present, head.stream)?.head.hash === head.hash)
        continue;
      if ((await positionOf(head, log)) === undefined) cut.add(head.stream);
    }
    return [...cut].sort();
  }

  /** Oldest first. The two histories agree up to a point, and the newest entry that both have marks it. */
  entriesMissingFrom(present: AuditTrail): HeldEntry[] {
    const lost: HeldEntry[] = [];
    for (let before = NEWEST; ;) {
      const page = entriesBefore(this.sql, before, {}, ENTRIES_PER_READ);
      for (const entry of page) {
        const { stream, revision, at } = entry;
        const twins = present.before(NEWEST, { stream, since: at, until: at }, ENTRIES_PER_READ);
        if (twins.some((twin) => twin.revision === revision)) return lost.reverse();
        lost.push(entry);
        before = entry.position;
      }
      if (page.length === 0) return lost.reverse();
    }
  }

  knewToken(hash: string): boolean {
    return this.finds('token_owners WHERE hash = ?', hash);
  }

  endedGrant(conversation: string, grant: string): boolean {
    const ended = `kind = 'grant' AND id = ? AND json ->> 'state' = 'revoked'`;
    return this.finds(`conversation_records WHERE conversation = ? AND ${ended}`, conversation, grant);
  }

  hadMoreOf(execution: string, lastSequence: number): boolean {
    return this.finds(
      `executions WHERE id = ? AND execution ->> 'lastSequence' > ?`,
      execution,
      lastSequence,
    );
  }

  close(): void {
    this.database.close();
  }

  private finds(rows: string, ...values: unknown[]): boolean {
    return this.sql.get(`SELECT 1 FROM ${rows}`, ...values) !== undefined;
  }
}
