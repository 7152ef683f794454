import { Inject, Injectable } from '@nestjs/common';
import type { Logger } from 'pino';
import type { Checkout, Worktree, WorktreePage } from '../../../libs/contracts/index.js';
import {
  checkoutRefOf,
  noteWorktreeRemoved,
  requestWorktreeRemoval,
  requireCreatorOrAdmin,
  sharesFolder,
  type Conversation,
} from '../../../libs/conversations/index.js';
import { decodeCursor, encodeCursor } from '../../../libs/event-sourcing/index.js';
import type { Caller } from '../access/access.guard.js';
import { ConversationCommands } from '../conversations/conversation-commands.js';
import { Hosts } from '../hosting/hosts.js';
import { LOGGER } from '../startup/resources.js';
import { ReadModels } from '../storage/read-models.js';

/** Says where agents work, and removes the worktrees that hold nothing of worth. */
@Injectable()
export class Worktrees {
  constructor(
    private readonly commands: ConversationCommands,
    private readonly readModels: ReadModels,
    private readonly hosts: Hosts,
    @Inject(LOGGER) private readonly log: Logger,
  ) {}

  checkoutOf(conversation: Conversation): Checkout {
    const { listings, checkouts } = this.readModels.conversations;
    const awake = listings.wakeful().flatMap((id) => this.latest(id) ?? []);
    return {
      isolation: conversation.isolation,
      branch: conversation.worktreeBranch,
      sharedWith: awake.filter((other) => sharesFolder(conversation, other)).length,
      turns: checkouts.turns(conversation.id).map(({ turn, startedAt, before, after }) => ({
        turn,
        startedAt,
        changed: before === null || after === null ? null : before !== after,
      })),
    };
  }

  async page({ id: actor, role }: Caller, cursor: string, limit: number): Promise<WorktreePage> {
    const owner = { actor, purpose: 'worktrees', stream: '$all' };
    const from = cursor ? decodeCursor(cursor, owner, 0).offset : Number.MAX_SAFE_INTEGER;
    const creator = role === 'admin' ? null : actor;
    const rows = this.readModels.conversations.checkouts.worktrees(creator, from, limit + 1);
    const items: Worktree[] = [];
    // One at a time, since each is a run of git over a whole checkout.
    for (const row of rows.slice(0, limit)) {
      const conversation = this.latest(row.conversation);
      if (conversation?.worktreeBranch)
        items.push(await this.inspect(conversation, conversation.worktreeBranch));
    }
    const next = rows[limit];
    return { items, nextCursor: next ? encodeCursor(owner, { snapshot: 0, offset: next.position }) : null };
  }

  /** After a crash between the two events the worktree is still listed, and asking again finishes the job. */
  async remove(id: string, caller: Caller): Promise<Checkout> {
    const { state: asked } = await this.commands.execute(id, caller.metadata, (conversation, { at }) =>
      requestWorktreeRemoval(requireCreatorOrAdmin(conversation, caller, at)),
    );
    await this.hosts.ask(asked.binding.scope.host).removeWorktree(checkoutRefOf(asked));
    const { state, position } = await this.commands.execute(id, caller.metadata, (conversation) =>
      noteWorktreeRemoved(conversation, asked.binding.execution),
    );
    await this.readModels.runner.reach(position);
    return this.checkoutOf(state);
  }

  private async inspect(conversation: Conversation, branch: string): Promise<Worktree> {
    const { id, binding } = conversation;
    const work = await this.hosts
      .ask(binding.scope.host)
      .inspectWorktree(checkoutRefOf(conversation))
      .catch((err: unknown) => {
        this.log.warn({ err, conversation: id }, 'A worktree could not be inspected');
        return null;
      });
    const running = binding.state !== 'stopped';
    return { conversation: id, workspace: binding.scope.workspace, branch, running, work };
  }

  private latest(id: string): Conversation | undefined {
    return this.readModels.conversations.latest(id)?.conversation;
  }
}
