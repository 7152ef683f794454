import { Injectable } from '@nestjs/common';
import { Routes, type Caller, type Handlers } from '../../api/index.js';
import {
  DecklogError,
  DEFAULT_PAGE_ENTRIES,
  type ChangesAnswer,
  type Checkout,
  type Diff,
  type FileChange,
  type Worktree,
  type WorktreePage,
} from '../../contracts/index.js';
import { IMPORTED } from '../../contracts/read-only.js';
import type { QueryOf } from '../../contracts/routes/index.js';
import { unifiedDiff } from '../../contracts/unified-diff.js';
import { listCursor, Logger } from '../../event-sourcing/index.js';
import { Hosts } from '../../hosts/index.js';
import { WithheldSecrets } from '../../withholding/index.js';
import { ConversationCommands } from '../conversation-commands.js';
import { requireCreatorOrAdmin } from '../domain/access/grants.js';
import type { Conversation } from '../domain/state/conversation.js';
import {
  checkoutRefOf,
  diffSpan,
  noteWorktreeRemoved,
  requestWorktreeRemoval,
} from '../domain/turns/checkout.js';
import { CheckoutHistory } from '../projections/checkouts.js';
import { Conversations } from '../projections/conversations.js';

const OBJECT_IDS = /\nindex [^\n]*/g;

/** The log has only the ids of snapshots. Their content stays in the repository, where the host compares them. */
@Injectable()
export class Diffs {
  constructor(
    private readonly checkouts: CheckoutHistory,
    private readonly withheld: WithheldSecrets,
    private readonly hosts: Hosts,
  ) {}

  /** A binary patch is compressed, where withheld text could not be found. So there is none while any is withheld. */
  async unified(conversation: Conversation, turn: number | undefined): Promise<string> {
    const { withheld } = this;
    const { binaryPatch, ...diff } = await this.read(conversation, turn, { binary: withheld.mask.isEmpty });
    return unifiedDiff(diff, withheld.mask.isEmpty ? binaryPatch : undefined);
  }

  async read(
    conversation: Conversation,
    turn: number | undefined,
    { binary = false, standing = false, asItIsNow = false },
  ): Promise<Diff & ChangesAnswer> {
    const turns = this.checkouts.turns(conversation.id, turn === undefined ? 0 : 1);
    if (turns.every(({ before }) => before === null)) await this.requireGit(conversation);
    const span = diffSpan(turns, turn);
    if (!span) return { files: [], unlistedFiles: 0, missedTurns: 0 };
    const { firstTurn, from, to } = span;
    const lastStart = turns.at(-1)?.startedAt ?? '';
    const landed =
      conversation.landed && conversation.landed.at > lastStart ? conversation.landed : undefined;
    const head = landed?.work ?? turns.findLast((each) => each.head)?.head ?? null;
    const { files, ...rest } = await this.hosts.ask(conversation.binding.scope.host).readChanges({
      ...checkoutRefOf(conversation),
      from,
      to: asItIsNow ? null : to,
      whole: turn === undefined,
      binary,
      ...(standing && { standing: { head, isLanded: landed !== undefined } }),
    });
    return {
      files: files.map((file) => this.withoutTellingIds(file)),
      ...rest,
      ...(landed && rest.standing && { standing: { ...rest.standing, base: landed.base } }),
      missedTurns: Math.max(firstTurn - (turn ?? 1), 0),
    };
  }

  private async requireGit({ binding: { scope } }: Conversation): Promise<void> {
    if (scope.host === IMPORTED)
      throw new DecklogError('refused', 'An imported history has no snapshots, and so no diffs.');
    const { workspaces } = await this.hosts.ask(scope.host).inventory();
    if (workspaces.find(({ id }) => id === scope.workspace)?.git !== 'none') return;
    throw new DecklogError(
      'refused',
      `The workspace ${scope.workspace} is not a git repository, so it has no diffs.`,
      'Run "git init" there. Later turns will then have them.',
    );
  }

  /** Withheld text is masked on its way out, but the id of a file that holds a secret would let a reader test guesses. */
  private withoutTellingIds(file: FileChange): FileChange {
    const { patch } = file;
    if (patch === null || (!file.masked && this.withheld.mask.text(patch) === patch)) return file;
    return { ...file, patch: patch.replace(OBJECT_IDS, ''), masked: true };
  }
}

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
    const items: Worktree[] = [];
    // One at a time, since each is a run of git over a whole checkout.
    for (const row of rows.slice(0, limit)) {
      const conversation = this.conversations.find(row.conversation);
      if (conversation?.worktreeBranch)
        items.push(await this.inspect(conversation, conversation.worktreeBranch));
    }
    return { items, nextCursor: next(rows[limit]?.position) };
  }

  /** After a crash between the two events the worktree is still listed, and asking again finishes the job. */
  private async remove(id: string, caller: Caller): Promise<Checkout> {
    const { state: asked } = await this.commands.execute(id, caller.metadata, (conversation, { at }) =>
      requestWorktreeRemoval(requireCreatorOrAdmin(conversation, caller, at)),
    );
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
