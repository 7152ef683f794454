import { once } from 'node:events';
import {
  DecklogError,
  Start,
  type CheckoutObservation,
  type CheckoutRef,
  type ForkStart,
  type StartEffect,
} from '../../contracts/index.js';
import { leftInWords, NOT_COPIED } from '../../contracts/review-words.js';
import { Checkouts } from '../checkouts/checkouts.js';
import { forkFiles } from '../checkouts/rewind/fork.js';
import { branchOf } from '../checkouts/worktree-folders.js';
import type { Origin } from '../checkouts/worktree.js';
import { CheckRunner } from '../checks/check-runner.js';
import type { WorkspaceConfig } from '../config/host-config.js';
import type { HostContext } from '../host-context.js';
import { gather } from '../landing/gather.js';
import type { Outbox } from '../observations/outbox.js';
import { causeOf } from '../observations/secret-mask.js';
import { Remotes } from '../remotes/remotes.js';
import type { FileAccess } from '../sandbox/file-rules.js';

type Edge = Extract<CheckoutObservation, { type: 'snapshot-taken' }>['edge'];

/** The folder of one run: it readies the worktree, if there is to be one, and snapshots each turn. */
export class RunCheckout {
  /** Where the agent works, once `prepare` has resolved. */
  folder: string;
  /** Resolves once the files are as the latest turn is to find them, and nothing is held. */
  opened: Promise<void> = Promise.resolve();
  private readonly ref: CheckoutRef;
  private readonly id: string;
  private readonly start: Start | undefined;
  private readonly fork: ForkStart | undefined;
  private readonly unwanted = new AbortController();
  private preparing: Promise<unknown> = Promise.resolve();
  private snapshots: Promise<unknown> = Promise.resolve();
  private closing?: Promise<unknown>;
  private isSettingUp = false;
  private openTurn: string | null = null;

  constructor(
    { conversation, worktree = false, start, fork, cohortRef }: StartEffect,
    private readonly workspace: WorkspaceConfig,
    private readonly context: { checkouts: Checkouts; remotes: Remotes; checks: CheckRunner } & Pick<
      HostContext,
      'log' | 'mask'
    >,
    private readonly outbox: Outbox,
    private readonly tell: (notice: string) => void,
  ) {
    this.ref = { conversation, workspace: workspace.id, worktree };
    this.id = cohortRef;
    this.start = start;
    this.fork = fork;
    this.folder = workspace.path;
  }

  async prepare(): Promise<void> {
    if (this.ref.worktree) await (this.preparing = this.prepareWorktree());
  }

  /** Gives what the agent's sandbox must allow. */
  admit(): Promise<FileAccess> {
    const { conversation, worktree } = this.ref;
    this.unwanted.signal.throwIfAborted();
    return (this.preparing = this.context.checkouts.guards.admit(
      this.id,
      this.workspace,
      worktree ? conversation : undefined,
    ));
  }

  /** Resolves once no checkout and no set-up command runs. */
  async cancelPreparation(): Promise<void> {
    this.unwanted.abort(new DecklogError('refused', 'The agent was stopped.'));
    const ending = this.isSettingUp ? this.context.checks.end(`${this.id}.setup`) : undefined;
    await Promise.allSettled([ending, this.preparing]);
  }

  async beginTurn(item: string, unwanted?: AbortSignal): Promise<void> {
    this.openTurn = item;
    await this.snapshot(item, 'before', unwanted);
  }

  /**
   * For a turn whose prompt does not wait. What the harness says is held until the snapshot has been reported, and
   * so are its calls, since only the server can allow one.
   */
  beginTurnMeanwhile(item: string): void {
    this.opened = this.outbox.holdUntil(this.beginTurn(item));
  }

  /** Resolves once every snapshot so far has been reported. Nothing but a check and the next turn need wait for that. */
  async endTurn(): Promise<void> {
    const item = this.openTurn;
    this.openTurn = null;
    if (item !== null)
      this.closing = this.context.checkouts.guards.disarm(this.id).then((notice) => {
        if (notice) this.tell(notice);
        return this.snapshot(item, 'after');
      });
    await Promise.all([this.opened, this.closing, this.snapshots]);
  }

  /** For a run whose processes have been ended. */
  async close(): Promise<void> {
    await this.context.checkouts.guards.release(this.id);
    await this.endTurn();
  }

  private async prepareWorktree(): Promise<void> {
    const { checkouts } = this.context;
    const { conversation } = this.ref;
    if (this.fork) await this.inherit(this.fork);
    const note = await checkouts.ensureWorktree(this.ref, this.unwanted.signal, await this.origin());
    this.folder = await checkouts.folderOf(this.workspace.id, conversation);
    this.outbox.emit({ type: 'worktree-opened', branch: branchOf(conversation) });
    if (note.stage === 'ready') return;
    await this.setUp();
    await checkouts.noteSetUp(conversation);
  }

  /** None for a worktree that has begun, or that is to begin at the workspace's `HEAD`. A stop waits for no fetch. */
  private async origin(): Promise<Origin | undefined> {
    const { workspace, start, context } = this;
    const { signal } = this.unwanted;
    if (
      !(start ?? workspace.remote ?? workspace.base) ||
      (await context.checkouts.folders.readNote(this.ref.conversation))
    )
      return undefined;
    signal.throwIfAborted();
    const stopped = once(signal, 'abort').then(() => Promise.reject(signal.reason as Error));
    return Promise.race([gather(workspace, start ?? {}, context), stopped]);
  }

  private async inherit(fork: ForkStart): Promise<void> {
    const { checkouts, mask } = this.context;
    const { ref, unwanted } = this;
    // It is meant for its source's base, which must be found anew once that worktree is gone.
    const note = await checkouts.folders.readNote(fork.source);
    const origin = note
      ? { commit: note.base, target: note.target }
      : { target: (await this.origin().catch(() => undefined))?.target };
    await checkouts.folders.makeRoom(ref.conversation);
    const terms = { unwanted: unwanted.signal, mayFetch: true };
    const forked = await checkouts.inTurn(ref, (place) => forkFiles(place, fork, origin, mask), terms);
    for (const edge of ['before', 'after'] as const)
      this.outbox.emit({
        type: 'snapshot-taken',
        item: fork.source,
        edge,
        tree: forked[edge],
        head: forked.head,
      });
    const left = leftInWords(forked);
    if (left.length > 0) this.tell([NOT_COPIED, ...left].join('\n'));
  }

  private async setUp(): Promise<void> {
    const { id: workspace, setup } = this.workspace;
    if (!setup) return;
    this.unwanted.signal.throwIfAborted();
    this.isSettingUp = true;
    const order = { id: `${this.id}.setup`, workspace, worktree: this.ref.conversation, ...setup };
    const { exit, output } = await this.context.checks
      .run(order, { openNetwork: true })
      .finally(() => (this.isSettingUp = false));
    if (exit === 0) return;
    throw new DecklogError(
      'refused',
      `The workspace's set-up command failed with exit code ${exit}.`,
      `Resume the conversation to run it again.${output && ` Its last words: ${output}`}`,
    );
  }

  /** A snapshot that fails costs a diff, and never a turn. */
  private snapshot(item: string, edge: Edge, unwanted?: AbortSignal): Promise<unknown> {
    this.snapshots = this.context.checkouts.snapshot(this.ref, edge, this.tell, unwanted).then(
      (taken) => taken && this.outbox.emit({ type: 'snapshot-taken', item, edge, ...taken }),
      (err: unknown) => {
        if (unwanted?.aborted) return;
        this.context.log.warn({ err }, 'A snapshot could not be taken');
        const problem = err instanceof DecklogError ? causeOf(err) : "See the host's log.";
        this.outbox.emit({ type: 'snapshot-failed', item, edge, problem });
      },
    );
    return this.snapshots;
  }
}
