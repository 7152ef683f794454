import { filter } from 'rxjs';
import { Routes, type Caller, type Handlers, type ProjectionSource } from '../../api/index.js';
import { AttentionItem, DEFAULT_PAGE_ENTRIES } from '../../contracts/index.js';
import { Conversations } from '../../conversations/index.js';
import { CommandBus, listCursor } from '../../event-sourcing/index.js';
import { dismiss, markSeen, type InboxEvent } from '../domain/inbox.js';
import { Webhooks } from '../processes/webhooks.js';
import { Inbox, InboxStates, type HeldItem } from '../projections/inbox.js';
import { subjectOf, Subjects } from '../subjects.js';

@Routes()
export class InboxRoutes {
  constructor(
    private readonly commands: CommandBus,
    private readonly states: InboxStates,
    private readonly inbox: Inbox,
    private readonly conversations: Conversations,
    private readonly subjects: Subjects,
    private readonly webhooks: Webhooks,
  ) {}

  readonly handlers: Handlers = {
    'GET attention': ({ caller: { id: actor }, query: { cursor, limit = DEFAULT_PAGE_ENTRIES } }) => {
      const { from, next } = listCursor(actor, 'attention', cursor);
      const held = this.inbox.newest(actor, from, limit + 1);
      return {
        items: held.slice(0, limit).flatMap((item) => this.shown(actor, item) ?? []),
        nextCursor: next(held[limit]?.raisedAt),
      };
    },
    'POST attention/:id/seen': ({ caller, id, query }) =>
      this.clear(caller, markSeen(this.inbox.find(caller.id, id), query.revision)),
    'POST attention/:id/dismiss': ({ caller, id, query }) =>
      this.clear(caller, dismiss(this.inbox.find(caller.id, id), query.revision)),
    'GET webhooks': async () => ({ items: await this.webhooks.statuses() }),
  };

  /** The `attention` of `/ws`. */
  source(actor: string): ProjectionSource {
    const { inbox } = this;
    return {
      changes: inbox.changes.pipe(filter((change) => change.actor === actor)),
      nextChange: (after) => inbox.nextChange(actor, after),
      presentValue: (id) => {
        const item = inbox.find(actor, id);
        return item ? this.shown(actor, item) : null;
      },
    };
  }

  private async clear({ id, metadata }: Caller, events: InboxEvent[]): Promise<{ cleared: boolean }> {
    if (events.length > 0) await this.commands.execute(this.states, id, metadata, () => events);
    return { cleared: events.length > 0 };
  }

  private shown(actor: string, { raisedAt, ...item }: HeldItem): AttentionItem | null {
    const subject = subjectOf(item.id);
    // A grant is over by the clock, before the event of its expiry ends the item.
    if (subject.type === 'conversation' && !this.conversations.grantOf(actor, subject.id)) return null;
    return {
      ...item,
      subject,
      status: this.inbox.statusOf(item.id),
      title: this.subjects.titleOf(item.id) ?? '',
    };
  }
}
