import type { ConversationStatus, Mark, Page, QuestionMark } from '../../contracts/index.js';
import { Projection, ReadModel } from '../../event-sourcing/index.js';
import type { Conversation } from '../domain/state/conversation.js';
import { runningTurn } from '../domain/state/queries.js';
import { onActivity, type ConversationStep } from './conversations.js';
import { markControl } from './status/control-marks.js';
import { markDialog } from './status/dialog-marks.js';
import { MarkWriter, noMarks, type MarkMemory } from './status/mark-writer.js';
import { standingAfter, type Standing } from './status/status.js';
import { markEndOfTurn, markTurn } from './status/turn-marks.js';
import { Watchers } from './watchers.js';

/** Only a crowd that fights for control could leave more on one page. */
const MAX_MARKS_PER_PAGE = 5000;
const MARKS_PER_READ = 200;

export interface StatusChange {
  id: string;
  revision: number;
  /** Absent if it is as it was. */
  status?: ConversationStatus;
  marks: Mark[];
}

type Memory = Standing & MarkMemory;

/** What is happening in each conversation, and the marks in its transcript. It tells clients, and no rule reads it. */
@Projection({
  name: 'conversation-status',
  version: 2,
  tables: `
    CREATE TABLE conversation_statuses (conversation TEXT PRIMARY KEY, json TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE conversation_marks (
      conversation TEXT NOT NULL, id TEXT NOT NULL, revision INTEGER NOT NULL, message TEXT NOT NULL, json TEXT NOT NULL,
      UNIQUE (conversation, id)
    );
    CREATE INDEX conversation_marks_by_change ON conversation_marks (conversation, revision);
    CREATE INDEX conversation_marks_by_message ON conversation_marks (conversation, message);`,
})
export class Statuses extends ReadModel<StatusChange> {
  readonly reads = [onActivity((step) => this.write(step))];
  readonly changesOf = new Watchers(this.changes, ({ id }) => id).changesOf;

  /** There is none once this projection has stopped, so that lists and sockets can go on without it. */
  find(id: string): ConversationStatus | undefined {
    return this.status.state === 'stopped' ? undefined : (this.memoryOf(id)?.status ?? undefined);
  }

  require(id: string): ConversationStatus {
    const status = this.find(id);
    if (!status) throw this.status.refusal();
    return status;
  }

  /** Those that follow its messages, oldest first. */
  marksOf({ conversation, entries, hasMore }: Page): Mark[] {
    const messages = [...entries.map(({ message }) => message), ...(hasMore ? [] : [''])];
    const sql = `SELECT json FROM conversation_marks INDEXED BY conversation_marks_by_message
      WHERE conversation = ? AND message IN (SELECT value FROM json_each(?)) ORDER BY revision DESC, rowid DESC LIMIT ?`;
    return this.sql.json<Mark>(sql, conversation, JSON.stringify(messages), MAX_MARKS_PER_PAGE).reverse();
  }

  questionsOf({ id, dialogs }: Conversation): QuestionMark[] {
    return dialogs.flatMap((dialog) => (this.markOf(id, dialog.id) as QuestionMark | undefined) ?? []);
  }

  /** The marks of the next few decisions that changed any. */
  changedAfter(id: string, revision: number): StatusChange | undefined {
    const next =
      'SELECT revision FROM conversation_marks WHERE conversation = ? AND revision > ? ORDER BY revision LIMIT ?';
    const through = this.sql.column<number>(next, id, revision, MARKS_PER_READ).at(-1);
    if (through === undefined) return undefined;
    const sql =
      'SELECT json FROM conversation_marks WHERE conversation = ? AND revision > ? AND revision <= ? ORDER BY revision, rowid';
    return { id, revision: through, marks: this.sql.json(sql, id, revision, through) };
  }

  private markOf(conversation: string, id: string): Mark | undefined {
    const sql = 'SELECT json FROM conversation_marks WHERE conversation = ? AND id = ?';
    return this.sql.json<Mark>(sql, conversation, id)[0];
  }

  private memoryOf(id: string): Memory | undefined {
    return this.sql.json<Memory>('SELECT json FROM conversation_statuses WHERE conversation = ?', id)[0];
  }

  private write(step: ConversationStep): void {
    const {
      id,
      head: { revision },
    } = step;
    const earlier = this.memoryOf(id);
    const memory = Object.assign(noMarks(), standingAfter(step, earlier));

    const marks = marksAfter(step, memory, (mark) => this.markOf(id, mark));
    for (const mark of marks)
      this.sql.run(
        'REPLACE INTO conversation_marks VALUES (?, ?, ?, ?, ?)',
        id,
        mark.id,
        revision,
        mark.after ?? '',
        JSON.stringify(mark),
      );
    this.sql.run('REPLACE INTO conversation_statuses VALUES (?, ?)', id, JSON.stringify(memory));
    const status = memory.status === earlier?.status ? undefined : memory.status;
    if (status ?? marks.length > 0) this.publish({ id, revision, status, marks });
  }
}

function marksAfter(
  step: ConversationStep,
  memory: MarkMemory,
  stored: (id: string) => Mark | undefined,
): Mark[] {
  const { before, events, through, after } = step;
  const marks = new MarkWriter(step, memory, stored);
  events.forEach((event, index) => {
    const earlier = through[index - 1] ?? before;
    if (earlier) for (const mark of [markTurn, markDialog, markControl]) mark(marks, event, earlier);
  });
  if (before && runningTurn(before) && !runningTurn(after)) markEndOfTurn(marks);
  return [...marks.changed.values()];
}
