import { Injectable } from '@nestjs/common';
import { merge } from 'rxjs';
import type { ListChange, Peer, ProjectionSource } from '../../../libs/api/index.js';
import { Actor, DecklogError, type ProjectionName, type Subscribe } from '../../../libs/contracts/index.js';
import { ConversationList, Conversations } from '../../../libs/conversations/index.js';
import { BEFORE_FIRST_EVENT } from '../../../libs/event-log/index.js';
import { cursorError, CursorHorizon, LiveFeed, Projector } from '../../../libs/event-sourcing/index.js';
import { ExecutionRoutes } from '../../../libs/executions/index.js';
import { HostRoutes } from '../../../libs/hosts/index.js';
import { InboxRoutes } from '../../../libs/inbox/index.js';
import { TaskList, TaskRoutes } from '../../../libs/tasks/index.js';

const MAX_SUBSCRIPTIONS = 100;

/** The lists that a socket can subscribe to. */
@Injectable()
export class Lists {
  constructor(
    readonly projector: Projector,
    readonly horizon: CursorHorizon,
    private readonly conversations: ConversationList,
    private readonly executions: ExecutionRoutes,
    private readonly tasks: TaskRoutes,
    private readonly inbox: InboxRoutes,
    private readonly hosts: HostRoutes,
  ) {}

  readonly sources: Record<ProjectionName, (viewer: Actor) => ProjectionSource> = {
    catalogue: ({ id }) => this.conversations.source('catalogue', id),
    drafts: ({ id }) => this.conversations.source('drafts', id),
    executions: (viewer) => this.executions.source(viewer),
    tasks: ({ role }) => this.tasks.source(role),
    attention: ({ id }) => this.inbox.source(id),
    hosts: (viewer) => {
      const turns = this.projector.get(Conversations).changes;
      return this.hosts.source(viewer, merge(turns, this.projector.get(TaskList).changes));
    },
  };
}

/** The projections that one socket follows. */
export class Subscriptions {
  private readonly feeds = new Map<string, LiveFeed<ListChange>>();

  constructor(
    private readonly lists: Lists,
    private readonly peer: Peer,
  ) {}

  async subscribe(subscription: Subscribe): Promise<void> {
    const { projection, id: only, after } = subscription;
    this.unsubscribe(subscription);
    if (this.feeds.size >= MAX_SUBSCRIPTIONS)
      throw new DecklogError('refused', `A socket can have ${MAX_SUBSCRIPTIONS} subscriptions.`);
    const { sources, projector, horizon } = this.lists;
    const head = await projector.reachHead();
    let served = after === undefined ? BEFORE_FIRST_EVENT : horizon.fromClient(after);
    if (served > head) throw cursorError('cursor-future');

    const source = sources[projection]({ id: this.peer.actor, role: this.peer.role });
    // A projection that is not caught up refuses here, where the client is told why.
    source.nextChange(head);
    // The present value of one item needs no walk through the others.
    const opening = only !== undefined && after === undefined ? [{ id: only, position: head }] : [];
    const feed = new LiveFeed(source.changes, {
      readBacklog: () => opening.pop() ?? source.nextChange(served),
      deliver: async ({ id, position }) => {
        served = position;
        if (only !== undefined && id !== only) return;
        const value: unknown = await source.presentValue(id);
        const status = value === null ? undefined : source.statusOf?.(id);
        const goneBeforeFirstSeen = value === null && after === undefined && position <= head;
        if (!goneBeforeFirstSeen)
          await this.peer.outlet.send({
            event: 'projection',
            data: { projection, id, position: horizon.forClients(position), value, status },
          });
      },
      onFault: (error) => this.peer.fail(error),
    });
    this.feeds.set(keyOf(subscription), feed);
    await feed.flush();
  }

  unsubscribe(subscription: Subscribe): void {
    this.feeds.get(keyOf(subscription))?.close();
    this.feeds.delete(keyOf(subscription));
  }

  unsubscribeAll(): void {
    for (const feed of this.feeds.values()) feed.close();
    this.feeds.clear();
  }
}

function keyOf({ projection, id = '' }: Subscribe): string {
  return `${projection}/${id}`;
}
