import { isDeepStrictEqual } from 'node:util';
import type { ListChange } from '../../api/index.js';
import { AttentionItem, Status, type AttentionKind } from '../../contracts/index.js';
import { onActivity, standingAfter, type Standing } from '../../conversations/index.js';
import { BEFORE_FIRST_EVENT, type Position, type StoredEvent } from '../../event-log/index.js';
import { on, onEvery, Projection, ReadModel, States, StoppedStreams } from '../../event-sourcing/index.js';
import { executionStreams } from '../../executions/index.js';
import { changesView, statusOfTask, taskStreams } from '../../tasks/index.js';
import { inboxStreams, type InboxEvent } from '../domain/inbox.js';
import {
  conversationNews,
  executionNews,
  statusOfEnded,
  taskNews,
  type News,
  type Notice,
} from '../domain/news.js';
import { webhookStreams, type EventRef, type WebhookEvent, type WebhookState } from '../domain/webhook.js';

/** The title and status are read when the item is, so that they are always the subject's present ones. */
export type HeldItem = Omit<AttentionItem, 'subject' | 'title' | 'status'> & { raisedAt: Position };

interface ItemChange extends ListChange {
  actor: string;
}

/** Its id is that of the event behind it, and so is the same on every server and after every rebuild. */
export interface HeldMessage extends Notice, EventRef {
  id: string;
  at: string;
  /** As it was then, so that a retry sends the same message. */
  status: Status;
}

export interface MessageFilter {
  kinds: readonly AttentionKind[];
  /** Null for everybody's. */
  actors: string[] | null;
}

const ITEMS =
  'SELECT id, revision, kind, reason, tool, destination, at, raised_position AS raisedAt FROM inbox_items';
const WAITS = `waits AND ${StoppedStreams.notErased('id')}`;
const WANTED_MESSAGES = `
  inbox_messages WHERE position > :after AND kind IN (SELECT value FROM json_each(:kinds))
  AND ${StoppedStreams.notErased(`message ->> '$.stream'`)}
  AND (:actors IS NULL OR EXISTS (
    SELECT 1 FROM json_each(message, '$.actors') WHERE value IN (SELECT value FROM json_each(:actors))
  ))`;

@Projection({ name: 'inbox-states', version: 1 })
export class InboxStates extends States<null, InboxEvent> {
  readonly decider = inboxStreams;
}

@Projection({ name: 'webhooks', version: 2 })
export class WebhookStates extends States<WebhookState | null, WebhookEvent> {
  readonly decider = webhookStreams;
}

/**
 * An item for each actor and subject. One that no longer waits stays, so that a feed that resumes is told. Every
 * notice that was ever raised is also a message, which each webhook reads from its own checkpoint.
 */
@Projection({
  name: 'inbox',
  version: 3,
  tables: `
    CREATE TABLE inbox_items (
      id TEXT, actor TEXT, revision INTEGER NOT NULL, kind TEXT NOT NULL, reason TEXT, tool TEXT, destination TEXT,
      at TEXT NOT NULL, raised_position INTEGER NOT NULL, position INTEGER NOT NULL, waits INTEGER NOT NULL, PRIMARY KEY (id, actor)
    ) WITHOUT ROWID;
    CREATE INDEX inbox_items_by_change ON inbox_items (actor, position);
    CREATE INDEX waiting_inbox_items ON inbox_items (actor, raised_position) WHERE waits;
    CREATE TABLE inbox_messages (position INTEGER PRIMARY KEY, kind TEXT NOT NULL, message TEXT NOT NULL);
    CREATE TABLE inbox_subjects (id TEXT PRIMARY KEY, standing TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE attempt_parts (id TEXT PRIMARY KEY, worker TEXT NOT NULL) WITHOUT ROWID;`,
})
export class Inbox extends ReadModel<ItemChange> {
  readonly reads = [
    onActivity((step) => {
      const earlier = this.standingOf(step.last.stream);
      const standing = standingAfter(step, earlier);
      if (!isDeepStrictEqual(standing, earlier)) this.keep(step.last.stream, standing);
      const news = conversationNews(step, this.workerOf(step.id));
      news.restated ||= standing.status !== earlier?.status;
      this.write(news, step.last);
    }),
    on(taskStreams, ({ state: task, events, last }) => {
      if (!changesView(events)) return;
      const attempt = task.attempts.at(-1);
      for (const part of [attempt?.execution, attempt?.conversation])
        if (part) this.sql.run('REPLACE INTO attempt_parts VALUES (?, ?)', part, attempt?.actor);
      this.keep(last.stream, { status: statusOfTask(task) });
      this.write(taskNews(task, events), last);
    }),
    onEvery(executionStreams, ({ id, before, state, events, last, at }) => {
      // How an attempt ends is for its task to tell.
      if (before?.state === state.state || this.workerOf(id)) return;
      const news = executionNews(state, events);
      if (news.raised) this.keep(last.stream, { status: statusOfEnded(news.raised, at) });
      this.write(news, last);
    }),
    on(inboxStreams, ({ id: actor, events, position }) => {
      for (const { item: id, revision } of events) {
        const shown = { id, position, actor, revision };
        if (this.change('waits = 0', 'actor = :actor AND revision = :revision', shown).length > 0)
          this.publish({ id, position, actor });
      }
    }),
  ];

  find(actor: string, id: string): HeldItem | undefined {
    return this.sql.get(`${ITEMS} WHERE id = ? AND actor = ? AND ${WAITS}`, id, actor);
  }

  /** Of the subject of an item. */
  statusOf(id: string): Status {
    const { state, label, reason, since, next } = this.standingOf(id)?.status as Status;
    return { state, label, reason, since, next };
  }

  /** Those raised at or before a position, newest first. */
  newest(actor: string, from: Position, limit: number): HeldItem[] {
    const select = `${ITEMS} WHERE actor = ? AND ${WAITS} AND raised_position <= ? ORDER BY raised_position DESC LIMIT ?`;
    return this.sql.all(select, actor, from, limit);
  }

  nextChange(actor: string, after: Position): ListChange | undefined {
    const select =
      'SELECT id, position FROM inbox_items WHERE actor = ? AND position > ? ORDER BY position LIMIT 1';
    return this.sql.get(select, actor, after);
  }

  nextMessage(after: Position, filter: MessageFilter): HeldMessage | undefined {
    const select = `SELECT message FROM ${WANTED_MESSAGES} ORDER BY position LIMIT 1`;
    const [json] = this.sql.column<string>(select, wanted(after, filter));
    return json === undefined ? undefined : (JSON.parse(json) as HeldMessage);
  }

  countMessages(after: Position, filter: MessageFilter): number {
    return this.sql.column<number>(`SELECT count(*) FROM ${WANTED_MESSAGES}`, wanted(after, filter))[0] ?? 0;
  }

  lastMessagePosition(): Position {
    return this.sql.column<Position>('SELECT max(position) FROM inbox_messages')[0] ?? BEFORE_FIRST_EVENT;
  }

  /** Of a conversation or an execution that is part of a task's attempt. */
  private workerOf(id: string): string | undefined {
    return this.sql.column<string>('SELECT worker FROM attempt_parts WHERE id = ?', id)[0];
  }

  /** A projection reads no other, so this one follows each conversation's status itself, by the same rule. */
  private standingOf(id: string): Standing | undefined {
    const [json] = this.sql.column<string>('SELECT standing FROM inbox_subjects WHERE id = ?', id);
    return json === undefined ? undefined : (JSON.parse(json) as Standing);
  }

  private keep(id: string, standing: { status: Status }): void {
    this.sql.run('REPLACE INTO inbox_subjects VALUES (?, ?)', id, JSON.stringify(standing));
  }

  private write({ raised, isRepeat, settled = [], released = [], restated }: News, event: StoredEvent): void {
    const { stream: id, revision, position } = event;
    const { at } = event.metadata;
    const told = restated ? this.change('waits = 1', 'TRUE', { id, position }) : [];
    if (settled.length + released.length > 0) {
      const isOver =
        'kind IN (SELECT value FROM json_each(:kinds)) OR actor IN (SELECT value FROM json_each(:actors))';
      const over = { id, position, kinds: JSON.stringify(settled), actors: JSON.stringify(released) };
      told.push(...this.change('waits = 0', isOver, over));
    }
    for (const actor of raised?.actors ?? []) {
      if (isRepeat && this.find(actor, id)?.kind === raised?.kind) continue;
      this.sql.run(
        'REPLACE INTO inbox_items VALUES (:id, :actor, :revision, :kind, :reason, :tool, :destination, :at, :position, :position, 1)',
        { id, actor, revision, at, position, destination: null, ...raised },
      );
      told.push(actor);
    }
    if (raised && !isRepeat) {
      const message: HeldMessage = {
        id: event.id,
        stream: id,
        revision,
        at,
        status: this.statusOf(id),
        ...raised,
      };
      this.sql.run(
        'INSERT INTO inbox_messages VALUES (?, ?, ?)',
        position,
        raised.kind,
        JSON.stringify(message),
      );
    }
    for (const actor of new Set(told)) this.publish({ id, position, actor });
  }

  /** Changes some of the items that wait on one subject, and gives their actors. */
  private change(set: string, where: string, values: ListChange): string[] {
    return this.sql.column(
      `UPDATE inbox_items SET ${set}, position = :position WHERE id = :id AND waits AND (${where}) RETURNING actor`,
      values,
    );
  }
}

function wanted(after: Position, { kinds, actors }: MessageFilter): object {
  return { after, kinds: JSON.stringify(kinds), actors: actors && JSON.stringify(actors) };
}
