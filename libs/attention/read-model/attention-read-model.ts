import type { Statement } from 'better-sqlite3';
import { Subject, type Observable } from 'rxjs';
import type { ConversationStep } from '../../conversations/index.js';
import type { EventLog, Position, StoredEvent } from '../../event-log/index.js';
import {
  StreamProjection,
  type ProjectedStep,
  type Projection,
  type ProjectionUpdate,
  type ReadModelDatabase,
  type ReadModelSchema,
  type StoredDecision,
} from '../../event-sourcing/index.js';
import type { Execution, ExecutionStreamEvent } from '../../executions/index.js';
import type { TaskStep } from '../../tasks/index.js';
import { inboxStreams, type InboxEvent } from '../inbox/inbox.js';
import { conversationNews } from '../rules/conversation-news.js';
import type { News } from '../rules/news.js';
import { executionNews, taskNews } from '../rules/work-news.js';
import { webhookStreams, type WebhookEvent, type WebhookState } from '../webhooks/webhook-events.js';
import { ItemTable, type ItemChange } from './item-table.js';
import { MessageTable } from './message-table.js';

export const attentionSchema: ReadModelSchema = {
  name: 'attention',
  version: 1,
  sql: `${ItemTable.SQL}${MessageTable.SQL}
    CREATE TABLE attempt_parts (id TEXT PRIMARY KEY, worker TEXT NOT NULL) WITHOUT ROWID;`,
};

/**
 * Is told of the steps that other read models fold, and so must come after them in the runner's list. They write
 * one kind of stream after another, so the steps are put back in the log's order before any is applied.
 */
export class AttentionReadModel implements Projection {
  readonly items: ItemTable;
  readonly messages: MessageTable;
  readonly inboxes: StreamProjection<null, InboxEvent, undefined>;
  /** Its changes are the names of webhooks. */
  readonly webhooks: StreamProjection<WebhookState | null, WebhookEvent, string>;
  private readonly published = new Subject<ItemChange>();
  readonly changes: Observable<ItemChange> = this.published;
  private readonly insertPart: Statement<[string, string]>;
  private readonly selectWorker: Statement<[string], string>;
  private noted = new Map<Position, (event: StoredEvent) => ItemChange[]>();

  constructor(log: EventLog, database: ReadModelDatabase) {
    this.items = new ItemTable(database);
    this.messages = new MessageTable(database);
    this.insertPart = database.prepare('INSERT OR IGNORE INTO attempt_parts VALUES (?, ?)');
    this.selectWorker = database
      .prepare<[string], string>('SELECT worker FROM attempt_parts WHERE id = ?')
      .pluck();
    this.webhooks = new StreamProjection(log, database, webhookStreams, { write: ({ id }) => id });
    this.inboxes = new StreamProjection(log, database, inboxStreams, {
      write: ({ id, events, position }) =>
        void this.noted.set(position, () => events.flatMap((event) => this.items.clear(id, event, position))),
    });
  }

  noteConversation(step: ConversationStep): void {
    this.note(step.position, () => conversationNews(step, this.selectWorker.get(step.after.id)));
  }

  noteTask({ task, events, position }: TaskStep): void {
    this.note(position, () => {
      const attempt = task.attempts.at(-1);
      if (attempt) this.insertPart.run(attempt.execution, attempt.actor);
      if (attempt?.conversation) this.insertPart.run(attempt.conversation, attempt.actor);
      return taskNews(task, events);
    });
  }

  noteExecution({
    id,
    before,
    state,
    events,
    position,
  }: ProjectedStep<Execution | null, ExecutionStreamEvent>): void {
    if (!state || before?.state === state.state) return;
    const wasLost = events.some(({ type }) => type === 'runner-lost');
    // How an attempt ends is for its task to tell.
    this.note(position, () => (this.selectWorker.get(id) ? {} : executionNews(before, state, wasLost)));
  }

  async prepare(decisions: StoredDecision[]): Promise<ProjectionUpdate> {
    const updates = await Promise.all([this.inboxes.prepare(decisions), this.webhooks.prepare(decisions)]);
    // A cleared map would keep its old entries, and so whole decisions, until the next full collection.
    this.noted = new Map();
    let changes: ItemChange[] = [];
    return {
      write: () => {
        for (const update of updates) update.write();
        changes = decisions.flatMap(({ last }) => this.noted.get(last.position)?.(last) ?? []);
      },
      publish: () => {
        for (const update of updates) update.publish();
        for (const change of changes) this.published.next(change);
      },
    };
  }

  private note(position: Position, newsOf: () => News): void {
    this.noted.set(position, (event) => {
      const news = newsOf();
      if (news.raised && !news.isRepeat) this.messages.write(news.raised, event);
      return this.items.write(news, event);
    });
  }
}
