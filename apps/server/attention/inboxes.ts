import { Inject, Injectable } from '@nestjs/common';
import { filter } from 'rxjs';
import { inboxStreams, type HeldItem, type InboxEvent } from '../../../libs/attention/index.js';
import type { AttentionItem, AttentionPage } from '../../../libs/contracts/index.js';
import { activeGrant } from '../../../libs/conversations/index.js';
import type { EventLog } from '../../../libs/event-log/index.js';
import { CommandLoop, decodeCursor, encodeCursor } from '../../../libs/event-sourcing/index.js';
import type { Caller } from '../access/access.guard.js';
import type { ProjectionSource } from '../sockets/projection-sources.js';
import { EVENT_LOG } from '../startup/resources.js';
import { ReadModels } from '../storage/read-models.js';
import { subjectOf, titleOf } from './subjects.js';

/** What waits for each actor. */
@Injectable()
export class Inboxes {
  private readonly loop: CommandLoop<null, InboxEvent>;

  constructor(
    @Inject(EVENT_LOG) eventLog: EventLog,
    private readonly readModels: ReadModels,
  ) {
    this.loop = new CommandLoop(eventLog, inboxStreams, readModels.attention.inboxes);
  }

  page(actor: string, cursor: string, limit: number): AttentionPage {
    const owner = { actor, purpose: 'attention', stream: '$all' };
    const from = cursor ? decodeCursor(cursor, owner, 0).offset : Number.MAX_SAFE_INTEGER;
    const held = this.readModels.attention.items.newest(actor, from, limit + 1);
    const next = held[limit];
    return {
      items: held.slice(0, limit).flatMap((item) => this.shown(actor, item) ?? []),
      nextCursor: next ? encodeCursor(owner, { snapshot: 0, offset: next.raisedAt }) : null,
    };
  }

  /** The `attention` projection of `/ws`. */
  source(actor: string): ProjectionSource {
    const { changes, items } = this.readModels.attention;
    return {
      changes: changes.pipe(filter((change) => change.actor === actor)),
      nextChange: (after) => items.nextChange(actor, after),
      presentValue: (id) => {
        const item = items.find(actor, id);
        return Promise.resolve(item ? this.shown(actor, item) : null);
      },
    };
  }

  /** Says whether the item was cleared. */
  async clear(caller: Caller, id: string, decide: (item?: HeldItem) => InboxEvent[]): Promise<boolean> {
    const events = decide(this.readModels.attention.items.find(caller.id, id));
    if (events.length > 0) await this.loop.execute(caller.id, caller.metadata, () => events);
    return events.length > 0;
  }

  private shown(actor: string, { raisedAt, ...item }: HeldItem): AttentionItem | null {
    const subject = subjectOf(item.id);
    if (subject.type === 'conversation') {
      // A grant is over by the clock, before the event of its expiry ends the item.
      const conversation = this.readModels.conversations.latest(subject.id)?.conversation;
      if (!conversation || !activeGrant(conversation, actor, new Date().toISOString())) return null;
    }
    return { ...item, subject, title: titleOf(this.readModels, subject) };
  }
}
