import { Semaphore } from 'async-mutex';
import { Routes, type Caller, type Handlers } from '../../api/index.js';
import {
  DEFAULT_PAGE_ENTRIES,
  type Checkout,
  type Worktree,
  type WorktreePage,
} from '../../contracts/index.js';
import type { QueryOf } from '../../contracts/routes/index.js';
import { listCursor, Logger } from '../../event-sourcing/index.js';
import { Hosts } from '../../hosts/index.js';
import { ConversationCommands } from '../conversation-commands.js';
import type { Conversation } from '../domain/state/conversation.js';
import { checkoutRefOf, noteWorktreeRemoved, requestWorktreeRemoval } from '../domain/turns/checkout.js';
import { CheckoutHistory } from '../projections/checkouts.js';
import { Conversations } from '../projections/conversations.js';
import { Diffs } from './diffs.js';

/** Each is a run of git over a whole checkout, but much of its time is a wait for the sandbox. */
const INSPECTIONS_AT_ONCE = 4;

/** Says where agents work and what they changed, and removes the worktrees that hold nothing of worth. */
@Routes()
export class CheckoutRoutes {
  constructor(
    private readonly commands: ConversationCommands,
    private readonly conversations: Conversations,
    private readonly checkouts: CheckoutHistory,
    private readonly diffs: Diffs,
    private readonly hosts: Hosts,
    private readonly log: Logger,
  ) {}

  readonly handlers: Handlers = {
    'GET conversations/:id/checkout': ({ caller, id }) =>
      this.checkoutOf(this.conversations.observedBy(caller, id)),
    'GET conversations/:id/changes': ({ caller, id, query }) =>
      this.diffs.read(this.conversations.observedBy(caller, id), query.turn, { standing: !query.turn }),
    'GET conversations/:id/diff': ({ caller, id, query }) =>
      this.diffs.unified(this.conversations.observedBy(caller, id), query.turn),
    'DELETE conversations/:id/worktree': ({ caller, id }) => this.remove(id, caller),
    'GET worktrees': ({ caller, query }) => this.page(caller, query),
  };

  private checkoutOf(conversation: Conversation): Checkout {
    return {
      isolation: conversation.isolation,
      branch: conversation.worktreeBranch,
      ref: conversation.start?.ref,
      sharedWith: this.conversations.sharingFolderWith(conversation).length,
      turns: this.checkouts.turns(conversation.id).map(({ turn, startedAt, before, after, undoes }) => ({
        turn,
        startedAt,
        changed: before === null || after === null ? null : before !== after,
        ...(undoes !== null && { undoes }),
      })),
    };
  }

  private async page(
    { id: actor, role }: Caller,
    { cursor, limit = DEFAULT_PAGE_ENTRIES }: QueryOf<'GET worktrees'>,
  ): Promise<WorktreePage> {
    const { from, next } = listCursor(actor, 'worktrees', cursor);
    const creator = role === 'admin' ? null : actor;
    const rows = this.checkouts.worktrees(creator, from, limit + 1);
    const inspections = new Semaphore(INSPECTIONS_AT_ONCE);
    const items = await Promise.all(
      rows.slice(0, limit).flatMap((row) => {
        const conversation = this.conversations.find(row.conversation);
        const branch = conversation?.worktreeBranch;
        return branch ? inspections.runExclusive(() => this.inspect(conversation, branch)) : [];
      }),
    );
    return { items, nextCursor: next(rows[limit]?.position) };
  }

  /** After a crash between the two events the worktree is still listed, and asking again finishes the job. */
  private async remove(id: string, caller: Caller): Promise<Checkout> {
    const { state: asked } = await this.commands.asOwner({ caller, id }, requestWorktreeRemoval);
    await this.hosts.ask(asked.binding.scope.host).removeWorktree(checkoutRefOf(asked));
    const { state } = await this.commands.execute(id, caller.metadata, (conversation) =>
      noteWorktreeRemoved(conversation, asked.binding.execution),
    );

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
}
