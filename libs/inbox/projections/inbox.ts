import { conversationStreams } from '../../conversations/index.js';
import {
  on,
  onEvery,
  Projection,
  ReadModel,
  States,
  type StoredDecision,
} from '../../event-sourcing/index.js';
import { executionStreams } from '../../executions/index.js';
import { changesView, taskStreams } from '../../tasks/index.js';
import { conversationNews } from '../domain/conversation-news.js';
import { inboxStreams, type InboxEvent } from '../domain/inbox.js';
import type { News } from '../domain/news.js';
import { webhookStreams, type WebhookEvent, type WebhookState } from '../domain/webhook-events.js';
import { executionNews, taskNews } from '../domain/work-news.js';
import { ItemTable, type ItemChange } from './item-table.js';
import { MessageTable } from './message-table.js';

@Projection({ name: 'inbox-states', version: 1 })
export class InboxStates extends States<null, InboxEvent> {
  readonly decider = inboxStreams;
}

@Projection({ name: 'webhooks', version: 1 })
export class WebhookStates extends States<WebhookState | null, WebhookEvent> {
  readonly decider = webhookStreams;
}

/** What waits for each actor, and the same news as messages for webhooks. */
@Projection({
  name: 'inbox',
  version: 1,
  tables: `${ItemTable.SQL}${MessageTable.SQL}
    CREATE TABLE attempt_parts (id TEXT PRIMARY KEY, worker TEXT NOT NULL) WITHOUT ROWID;`,
})
export class Inbox extends ReadModel<ItemChange> {
  readonly items = new ItemTable(this.sql);
  readonly messages = new MessageTable(this.sql);

  readonly reads = [
    on(conversationStreams, (step) => this.write(conversationNews(step, this.workerOf(step.id)), step)),
    on(taskStreams, (step) => {
      const { state: task, events } = step;
      if (!changesView(events)) return;
      const attempt = task.attempts.at(-1);
      for (const part of [attempt?.execution, attempt?.conversation])
        if (part) this.sql.run('INSERT OR IGNORE INTO attempt_parts VALUES (?, ?)', part, attempt?.actor);
      this.write(taskNews(task, events), step);
    }),
    onEvery(executionStreams, (step) => {
      const { id, before, state, events } = step;
      // How an attempt ends is for its task to tell.
      if (before?.state === state.state || this.workerOf(id)) return;
      this.write(
        executionNews(
          before,
          state,
          events.some(({ type }) => type === 'runner-lost'),
        ),
        step,
      );
    }),
    on(inboxStreams, ({ id, events, position }) => {
      for (const change of events.flatMap((event) => this.items.clear(id, event, position)))
        this.publish(change);
    }),
  ];

  /** Of a conversation or an execution that is part of a task's attempt. */
  private workerOf(id: string): string | undefined {
    return this.sql.column<string>('SELECT worker FROM attempt_parts WHERE id = ?', id)[0];
  }

  private write(news: News, { last }: StoredDecision): void {
    if (news.raised && !news.isRepeat) this.messages.write(news.raised, last);
    for (const change of this.items.write(news, last)) this.publish(change);
  }
}
