import { Injectable } from '@nestjs/common';
import { Actors } from '../../access/index.js';
import { Actor } from '../../contracts/index.js';
import { Logger, Process, systemMetadata, type Work } from '../../event-sourcing/index.js';
import { admits, Hosts } from '../../hosts/index.js';
import { Servers } from '../../servers/index.js';
import { ConversationCommands } from '../conversation-commands.js';
import {
  decideDueCommand,
  isPlainArrival,
  nextCommandAt,
  type ClusterView,
} from '../domain/runs/due-commands.js';
import type { Conversation } from '../domain/state/conversation.js';
import { Conversations } from '../projections/conversations.js';
import { CapWatch } from '../projections/spending.js';
import { LiveRuns } from './live-runs.js';

/**
 * Issues the commands that fall due in each conversation: it dispatches the next prompt, begins a stop, and lets
 * grants expire. Where several servers see one due, the first append settles it.
 */
@Injectable()
export class DueCommands extends Process {
  constructor(
    private readonly commands: ConversationCommands,
    private readonly conversations: Conversations,
    private readonly hosts: Hosts,
    private readonly servers: Servers,
    private readonly runs: LiveRuns,
    private readonly caps: CapWatch,
    private readonly actors: Actors,
    log: Logger,
  ) {
    super(log);
  }

  /** It is right for a conversation only while the projections have caught up with that conversation's state. */
  private readonly cluster: ClusterView = {
    reachOf: (host) => this.hosts.reachOf(host),
    termsOf: (conversation) => {
      const { scope, harness } = conversation.binding;
      const offered = this.hosts.offersAt(scope);
      const seat = offered.seat?.harness === harness ? offered.seat : undefined;
      const isShutOut = [seat, offered.workspace].some(
        (offer) => offer?.users && !admits(offer, creatorOf(conversation, this.actors)),
      );
      return { seat, isShutOut };
    },
    isServerUp: (server) => this.servers.isUp(server),
    capReached: (person) => this.caps.reached(person),
    // A task's attempt that has begun needs its prompt in order to end.
    holdsPromptsOf: ({ id, binding: { scope } }) =>
      this.hosts.known.get(scope.host)?.draining === true && !this.hosts.attemptsOn(scope.host).includes(id),
  };

  /** Resolves once what was due has been done. */
  async start(): Promise<void> {
    this.conversations.changes.subscribe(({ id, events }) => {
      if (!events.every((event) => isPlainArrival(event, this.cluster))) void this.wake(id);
    });
    this.hosts.changes.subscribe((host) => void this.settle(host));
    this.servers.changes.subscribe(({ before, state }) => {
      if (state.standing === 'gone' || before?.incarnation !== state.incarnation) void this.wakeAll();
    });
    await this.wakeAll();
  }

  async settle(host: string): Promise<void> {
    await Promise.all(this.runs.on(host).map(({ id }) => this.wake(id)));
  }

  /** The server stops it, once its last stops are proved. */
  override onModuleDestroy(): void {
    return undefined;
  }

  protected override workOf(id: string): Work[] {
    const conversation = this.conversations.find(id);
    // This is the fence. What a later epoch of the host did here comes after its join in the log. So a server that
    // has caught up with this state knows if it has been replaced, and its append fails if the state moves on.
    const run = (): Promise<unknown> =>
      this.commands.executeWithLookups(id, systemMetadata('reactor'), ({ state }, context) =>
        decideDueCommand(state, this.cluster, context),
      );
    return conversation ? [{ key: id, dueAt: nextCommandAt(conversation, this.cluster), run }] : [];
  }

  private async wakeAll(): Promise<void> {
    await Promise.all(this.conversations.withPendingWork().map((id) => this.wake(id)));
  }
}

/** A seat's and a workspace's `users` speak of whoever a conversation belongs to, and not of their guests. */
export function creatorOf({ creator }: Conversation, actors: Actors): Actor {
  return { id: creator, role: actors.personOf(creator)?.role ?? 'guest' };
}
