import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import type { Caller } from '../../api/index.js';
import { CatalogueItem, requireIsolable, type Entry } from '../../contracts/index.js';
import type { BodyOf } from '../../contracts/routes/index.js';
import { Hosts, Placements } from '../../hosts/index.js';
import { ConversationCommands } from '../conversation-commands.js';
import { createFork, forkPoint } from '../domain/review/forks.js';
import type { Conversation } from '../domain/state/conversation.js';
import { ChatFeed } from '../projections/chat-feed.js';
import { CheckoutHistory } from '../projections/checkouts.js';
import { Conversations } from '../projections/conversations.js';
import { entriesNewestFirst } from '../projections/pages.js';
import { ConversationList } from './conversation-list.js';

/** Of JSON. It keeps a fork's first decision within one append. */
const MAX_SHOWN_BYTES = 200 * 1024;
const SHOWN_ROLES: Entry['role'][] = ['user', 'assistant'];

/** Starts a conversation from the end of another's turn, on the host that has its snapshots and its history. */
@Injectable()
export class Forks {
  constructor(
    private readonly commands: ConversationCommands,
    private readonly conversations: Conversations,
    private readonly list: ConversationList,
    private readonly checkouts: CheckoutHistory,
    private readonly feed: ChatFeed,
    private readonly placements: Placements,
    private readonly hosts: Hosts,
  ) {}

  async create(
    caller: Caller,
    sourceId: string,
    { at, title }: BodyOf<'POST conversations/:id/forks'>,
  ): Promise<CatalogueItem> {
    // An agent can be asked for all that it remembers, so only one who could ask the first may have a second.
    const source = this.conversations.observedBy(caller, sourceId, 'send', 'take-control');
    const turns = this.checkouts.turns(sourceId);
    const { turn, start } = forkPoint(source, turns, at);
    const { host, seat, workspace } = source.binding.scope;
    const placement = await this.placements.require(caller, seat, workspace, host);
    requireIsolable(placement.workspace, 'worktree');
    if (start.memory && !(await this.hosts.ask(host).hasNativeSession(seat, start.memory.nativeSession)))
      start.memory = null;
    const upTo = turns.filter((each) => each.turn <= turn);
    const id = randomUUID();
    const fork = { id, creator: caller.id, title, placement, source, turn, start };
    const earlier = this.saidThrough(source, new Set(upTo.map(({ item }) => item)));
    await this.placements.withRoom(placement, id, () =>
      this.commands.begin(id, caller.metadata, (context) =>
        createFork({ ...fork, earlier, isAfterUndo: upTo.at(-1)?.undoes !== null }, context),
      ),
    );
    return this.list.onceStarted(id, caller.id);
  }

  /** The text of the latest whole prompts and answers up to the end of these turns, oldest first. */
  private saidThrough(source: Conversation, items: Set<string>): Entry[] {
    const said: Entry[] = [];
    let [bytes, hasBegun] = [0, false];
    for (const entry of entriesNewestFirst(this.feed, source)) {
      hasBegun ||= items.has(`${entry.request}.item`);
      if (!hasBegun || !SHOWN_ROLES.includes(entry.role)) continue;
      const shown = { ...entry, content: entry.content.filter(({ type }) => type === 'text') };
      bytes += Buffer.byteLength(JSON.stringify(shown));
      if (bytes > MAX_SHOWN_BYTES) break;
      said.push(shown);
    }
    const having = (test: (entry: Entry) => boolean): Set<string> =>
      new Set(said.filter(test).map(({ message }) => message));
    const conditions = [
      having(({ part }) => part === 0),
      having(({ lastPart }) => lastPart),
      having(({ content }) => content.length > 0),
    ];
    return said.filter(({ message }) => conditions.every((met) => met.has(message))).reverse();
  }
}
