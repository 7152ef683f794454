import type { Logger } from 'pino';
import {
  DecklogError,
  type CheckoutObservation,
  type CheckoutRef,
  type StartEffect,
} from '../../contracts/index.js';
import { Checkouts } from '../checkouts/checkouts.js';
import { branchOf } from '../checkouts/worktree-folders.js';
import { CheckRunner } from '../checks/check-runner.js';
import type { WorkspaceConfig } from '../config/host-config.js';
import { causeOf } from '../observations/secret-mask.js';

type Edge = Extract<CheckoutObservation, { type: 'snapshot-taken' }>['edge'];

/** The folder of one run: it readies the worktree, if there is to be one, and snapshots each turn. */
export class RunCheckout {
  /** Where the agent works, once `prepare` has resolved. */
  folder: string;
  private readonly ref: CheckoutRef;
  private readonly setupId: string;
  private readonly unwanted = new AbortController();
  private preparing: Promise<void> = Promise.resolve();
  private snapshots: Promise<unknown> = Promise.resolve();
  private isSettingUp = false;
  private openTurn: string | null = null;

  constructor(
    { conversation, worktree = false, cohortRef }: StartEffect,
    private readonly workspace: WorkspaceConfig,
    private readonly context: { checkouts: Checkouts; checks: CheckRunner; log: Logger },
    private readonly emit: (observation: CheckoutObservation) => void,
    private readonly tell: (notice: string) => void,
  ) {
    this.ref = { conversation, workspace: workspace.id, worktree };
    this.setupId = `${cohortRef}.setup`;
    this.folder = workspace.path;
  }

  prepare(): Promise<void> {
    if (this.ref.worktree) this.preparing = this.prepareWorktree();
    return this.preparing;
  }

  /** Resolves once no checkout and no set-up command runs. */
  async cancelPreparation(): Promise<void> {
    this.unwanted.abort(new DecklogError('refused', 'The agent was stopped.'));
    const ending = this.isSettingUp ? this.context.checks.end(this.setupId) : undefined;
    await Promise.allSettled([ending, this.preparing]);
  }

  async beginTurn(item: string, unwanted: AbortSignal): Promise<void> {
    this.openTurn = item;
    await this.snapshot(item, 'before', unwanted);
  }

  /** Resolves once every snapshot so far has been reported. Nothing but a check and the next turn need wait for that. */
  async endTurn(): Promise<void> {
    const item = this.openTurn;
    this.openTurn = null;
    await (item === null ? this.snapshots : this.snapshot(item, 'after'));
  }

  private async prepareWorktree(): Promise<void> {
    const { checkouts } = this.context;
    const { conversation } = this.ref;
    const note = await checkouts.ensureWorktree(this.ref, this.unwanted.signal);
    this.folder = await checkouts.folderOf(this.workspace.id, conversation);
    this.emit({ type: 'worktree-opened', branch: branchOf(conversation) });
    if (note.stage === 'ready') return;
    await this.setUp();
    await checkouts.noteSetUp(conversation);
  }

  private async setUp(): Promise<void> {
    const { id: workspace, setup } = this.workspace;
    if (!setup) return;
    this.unwanted.signal.throwIfAborted();
    this.isSettingUp = true;
    const order = { id: this.setupId, workspace, worktree: this.ref.conversation, ...setup };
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
      (tree) => tree !== null && this.emit({ type: 'snapshot-taken', item, edge, tree }),
      (err: unknown) => {
        if (unwanted?.aborted) return;
        this.context.log.warn({ err }, 'A snapshot could not be taken');
        const problem = err instanceof DecklogError ? causeOf(err) : "See the host's log.";
        this.emit({ type: 'snapshot-failed', item, edge, problem });
      },
    );
    return this.snapshots;
  }
}
