import { actorStreams } from '../../access/index.js';
import { AuditEntry, type AuditFilter } from '../../contracts/index.js';
import {
  allowRuleStreams,
  capStreams,
  conversationStreams,
  type StoredText,
} from '../../conversations/index.js';
import type { Position, StoredEvent } from '../../event-log/index.js';
import {
  erasureStreams,
  lossStreams,
  on,
  Projection,
  ReadModel,
  Sql,
  StoppedStreams,
  type Decider,
  type DomainEvent,
  type ProjectedStep,
  type Reader,
} from '../../event-sourcing/index.js';
import { executionStreams } from '../../executions/index.js';
import { serverStreams } from '../../servers/index.js';
import { taskStreams } from '../../tasks/index.js';
import { withholdingStreams } from '../../withholding/index.js';
import { conversationNotes } from './conversation-notes.js';
import {
  actorNotes,
  allowRuleNotes,
  capNotes,
  erasureNotes,
  executionNotes,
  lossNotes,
  serverNotes,
  taskNotes,
  withholdingNotes,
  type Note,
  type Notes,
} from './notes.js';

/** An entry with its long texts still in their blobs, and nothing masked. */
export interface HeldEntry extends Omit<AuditEntry, 'detail' | 'prompt' | 'title'> {
  position: Position;
  detail: StoredText;
  prompt: StoredText | null;
}

const CONDITIONS: Record<keyof AuditFilter, string> = {
  actor: 'entry.actor = @actor',
  workspace: 'entry.workspace = @workspace',
  action: 'entry.action = @action',
  stream: 'entry.stream = @stream',
  since: 'entry.at >= @since',
  until: 'entry.at <= @until',
};

/** Who did what. An event gives at most one entry, so its position is the entry's key and its place in the order. */
@Projection({
  name: 'audit',
  version: 1,
  tables: `
    CREATE TABLE audit_entries (
      position INTEGER PRIMARY KEY, at TEXT NOT NULL, actor TEXT NOT NULL, action TEXT NOT NULL, workspace TEXT,
      stream TEXT NOT NULL, revision INTEGER NOT NULL, subject TEXT, turn TEXT, rule TEXT, outcome TEXT, detail TEXT NOT NULL
    );
    CREATE INDEX audit_entries_by_subject ON audit_entries (stream, subject);
    CREATE INDEX audit_entries_by_actor ON audit_entries (actor);
    CREATE INDEX audit_entries_by_workspace ON audit_entries (workspace);
    CREATE INDEX audit_entries_by_action ON audit_entries (action);`,
})
export class AuditTrail extends ReadModel<Position> {
  readonly reads = [
    this.noting(conversationStreams, conversationNotes, ({ after }) => after.binding.scope.workspace),
    this.noting(taskStreams, taskNotes, ({ state }) => state.spec.workspace),
    this.noting(executionStreams, executionNotes, ({ state }) => state.repository.name),
    this.noting(actorStreams, actorNotes),
    this.noting(allowRuleStreams, allowRuleNotes, ({ before, after }) => (before[0] ?? after[0])?.workspace),
    this.noting(capStreams, capNotes),
    this.noting(lossStreams, lossNotes),
    this.noting(serverStreams, serverNotes),
    this.noting(erasureStreams, erasureNotes),
    this.noting(withholdingStreams, withholdingNotes),
  ];

  before(position: Position, filter: AuditFilter, limit: number): HeldEntry[] {
    return entriesBefore(this.sql, position, filter, limit);
  }

  /** Oldest first. */
  after(position: Position, filter: AuditFilter, limit: number): HeldEntry[] {
    return entries(this.sql, 'oldest', position, filter, limit);
  }

  get lastPosition(): Position {
    return this.sql.column<Position | null>('SELECT max(position) FROM audit_entries')[0] ?? 0;
  }

  /** A few of the streams that have entries, and whose names begin so. */
  streamsStartingWith(start: string): string[] {
    const select = `SELECT DISTINCT stream FROM audit_entries WHERE stream >= @start AND stream < @start || '~' LIMIT 5`;
    return this.sql.column(select, { start });
  }

  private noting<State, E extends DomainEvent>(
    decider: Decider<State, E>,
    notes: Notes<State, E>,
    workspaceOf?: (step: ProjectedStep<State, E>) => string | null | undefined,
  ): Reader {
    return on(decider, (step) =>
      step.events.forEach((event, index) => {
        for (const note of [notes[event.type as E['type']]?.(event, step) ?? []].flat())
          this.write(note, step.stored[index] as StoredEvent, workspaceOf?.(step) ?? null);
      }),
    );
  }

  private write(
    note: Note,
    { position, stream, revision, metadata }: StoredEvent,
    workspace: string | null,
  ): void {
    if ('ends' in note) {
      this.sql.run(
        `UPDATE audit_entries SET outcome = @outcome
         WHERE position = (SELECT max(position) FROM audit_entries WHERE stream = @stream AND subject = @ends)
           AND (@replacing IS NULL OR outcome = @replacing)`,
        { replacing: null, stream, ...note },
      );
      return;
    }
    const { action, actor = metadata.actor, subject, turn, rule, outcome, detail } = note;
    this.sql.run(
      'INSERT INTO audit_entries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)',
      [position, metadata.at, actor, action, workspace, stream, revision],
      [subject, turn, rule, outcome, JSON.stringify(detail)],
    );
    this.publish(position);
  }
}

/** Newest first. The filter's times must be written as `toISOString` writes them. */
export function entriesBefore(sql: Sql, position: Position, filter: AuditFilter, limit: number): HeldEntry[] {
  return entries(sql, 'newest', position, filter, limit);
}

function entries(
  sql: Sql,
  first: 'newest' | 'oldest',
  position: Position,
  filter: AuditFilter,
  limit: number,
): HeldEntry[] {
  const [beyond, order] = first === 'newest' ? ['<', 'DESC'] : ['>', 'ASC'];
  const conditions = Object.entries(CONDITIONS)
    .filter(([name]) => filter[name as keyof AuditFilter] !== undefined)
    .map(([, condition]) => `AND ${condition}`);
  const rows = sql.all<HeldEntry & { detail: string; prompt: string | null }>(
    `SELECT entry.position, entry.at, entry.actor, entry.action, entry.workspace, entry.detail, entry.rule, entry.outcome,
      cause.actor AS promptedBy, cause.detail AS prompt, entry.stream, entry.revision
    FROM audit_entries entry LEFT JOIN audit_entries cause ON cause.stream = entry.stream AND cause.subject = entry.turn
    WHERE entry.position ${beyond} @position AND ${StoppedStreams.notErased('entry.stream')} ${conditions.join(' ')} ORDER BY entry.position ${order} LIMIT @limit`,
    { position, limit, ...filter },
  );
  return rows.map((row) => ({
    ...row,
    detail: JSON.parse(row.detail) as StoredText,
    prompt: JSON.parse(row.prompt ?? 'null') as StoredText | null,
  }));
}
