import type { Statement } from 'better-sqlite3';
import type { AuditEntry, AuditFilter } from '../../contracts/index.js';
import type { StoredText } from '../../conversations/index.js';
import type { Position, StoredEvent } from '../../event-log/index.js';
import { Sql } from '../../event-sourcing/index.js';
import type { Note } from './notes.js';

/** An entry with its long texts still in their blobs, and nothing masked. */
export interface HeldEntry extends Omit<AuditEntry, 'detail' | 'prompt'> {
  position: Position;
  detail: StoredText;
  prompt: StoredText | null;
}

type Row = Omit<HeldEntry, 'detail' | 'prompt'> & { detail: string; prompt: string | null };

const CONDITIONS: Record<keyof AuditFilter, string> = {
  actor: 'entry.actor = @actor',
  workspace: 'entry.workspace = @workspace',
  action: 'entry.action = @action',
  stream: 'entry.stream = @stream',
  since: 'entry.at >= @since',
  until: 'entry.at <= @until',
};

/** An event gives at most one entry, so its position is the entry's key and its place in the order. */
export class EntryTable {
  static readonly SQL = `
    CREATE TABLE audit_entries (
      position INTEGER PRIMARY KEY, at TEXT NOT NULL, actor TEXT NOT NULL, action TEXT NOT NULL, workspace TEXT,
      stream TEXT NOT NULL, revision INTEGER NOT NULL, subject TEXT, turn TEXT, rule TEXT, outcome TEXT, detail TEXT NOT NULL
    );
    CREATE INDEX audit_entries_by_subject ON audit_entries (stream, subject);
    CREATE INDEX audit_entries_by_actor ON audit_entries (actor);
    CREATE INDEX audit_entries_by_workspace ON audit_entries (workspace);
    CREATE INDEX audit_entries_by_action ON audit_entries (action);`;

  private readonly insert: Statement<[object]>;
  private readonly end: Statement<[object]>;
  private readonly selectStreams: Statement<[{ start: string }], string>;

  constructor(private readonly database: Sql) {
    this.insert = database.prepare(`
      INSERT INTO audit_entries VALUES
      (@position, @at, @actor, @action, @workspace, @stream, @revision, @subject, @turn, @rule, @outcome, @detail)`);
    this.end = database.prepare(`
      UPDATE audit_entries SET outcome = @outcome
      WHERE position = (SELECT max(position) FROM audit_entries WHERE stream = @stream AND subject = @ends)
        AND (@replacing IS NULL OR outcome = @replacing)`);
    this.selectStreams = database
      .prepare<[{ start: string }], string>(
        `SELECT DISTINCT stream FROM audit_entries WHERE stream >= @start AND stream < @start || '~' LIMIT 5`,
      )
      .pluck();
  }

  write(note: Note, { position, stream, revision, metadata }: StoredEvent, workspace: string | null): void {
    if ('ends' in note) return void this.end.run({ replacing: null, ...note, stream });
    const { action, actor = metadata.actor, subject = null, turn = null, rule = null, outcome = null } = note;
    const place = { position, at: metadata.at, workspace, stream, revision };
    this.insert.run({
      ...place,
      action,
      actor,
      subject,
      turn,
      rule,
      outcome,
      detail: JSON.stringify(note.detail),
    });
  }

  /** Newest first. The filter's times must be written as `toISOString` writes them. */
  before(position: Position, filter: AuditFilter, limit: number): HeldEntry[] {
    const conditions = Object.entries(CONDITIONS)
      .filter(([name]) => filter[name as keyof AuditFilter] !== undefined)
      .map(([, condition]) => `AND ${condition}`);
    const rows = this.database.prepare<[object], Row>(`
      SELECT entry.position, entry.at, entry.actor, entry.action, entry.workspace, entry.detail, entry.rule, entry.outcome,
        cause.actor AS promptedBy, cause.detail AS prompt, entry.stream, entry.revision
      FROM audit_entries entry LEFT JOIN audit_entries cause ON cause.stream = entry.stream AND cause.subject = entry.turn
      WHERE entry.position < @position ${conditions.join(' ')} ORDER BY entry.position DESC LIMIT @limit`);
    return rows.all({ ...filter, position, limit }).map((row) => ({
      ...row,
      detail: JSON.parse(row.detail) as StoredText,
      prompt: row.prompt === null ? null : (JSON.parse(row.prompt) as StoredText),
    }));
  }

  /** A few of the streams that have entries, and whose names begin so. */
  streamsStartingWith(start: string): string[] {
    return this.selectStreams.all({ start });
  }
}
