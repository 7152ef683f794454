import { randomUUID } from 'node:crypto';
import {
  DecklogError,
  LandingCheck,
  type CheckoutRef,
  type Delivery,
  type DeliveryOrder,
  type LandingOrder,
  type Preparation,
} from '../../contracts/index.js';
import type { CallsOf } from '../../contracts/link/call-table.js';
import { LANDING_CALLS, type CheckingOrder } from '../../contracts/link/landing-calls.js';
import { Checkouts } from '../checkouts/checkouts.js';
import { CheckRunner } from '../checks/check-runner.js';
import type { HostContext } from '../host-context.js';
import { Locks } from '../locks.js';
import { eraseFolder } from '../paths.js';
import { cacheFolder, removeCache } from '../sandbox/toolchains.js';
import { holdsOnly, prepare } from './commits.js';
import { moveBase, outcomeOf } from './move-base.js';
import { Pusher } from './push.js';

type Calls = CallsOf<typeof LANDING_CALLS>;
type Order<Name extends keyof Calls> = Parameters<Calls[Name]>[0];

/** The host's part in landing and discarding. */
export class Lander {
  private readonly copies = new Locks();
  private readonly moves = new Locks();
  /** The conversations whose checks are running, and still wanted. */
  private readonly checking = new Set<string>();

  constructor(
    private readonly checkouts: Checkouts,
    private readonly checks: CheckRunner,
    private readonly pusher: Pusher,
    private readonly context: Pick<HostContext, 'dataDir' | 'mask'>,
  ) {}

  async prepare(order: LandingOrder): Promise<Preparation> {
    const { mask } = this.context;
    const fetched = await this.pusher.fetchBase(
      await this.checkouts.requireWorkspace(order.workspace),
      order,
    );
    const preparation = await this.checkouts.inWorktree(
      refOf(order),
      (worktree) => prepare(worktree, { ...order, text: mask.text(order.text) }, fetched),
      { isEager: true },
    );
    if (preparation.outcome !== 'conflict') return preparation;
    return { ...preparation, paths: preparation.paths.map((path) => mask.text(path)) };
  }

  /** The checkout and its package caches are new, so nothing that the agent has left outside the commit counts. */
  check(order: Order<'checkLanding'>): Promise<LandingCheck[]> {
    const copy = copyOf(order);
    return this.copies.run(copy.conversation, async () => {
      const {
        id: workspace,
        setup,
        checks: own = [],
      } = await this.checkouts.requireWorkspace(order.workspace);
      const checks = own.length > 0 ? own : await this.dueAgain(order);
      if (checks.length === 0) return [];
      const run = async (step: (typeof checks)[number], openNetwork = false): Promise<LandingCheck> => {
        if (!this.checking.has(order.conversation)) throw new DecklogError('refused', 'It was cancelled.');
        const check = { id: randomUUID(), workspace, worktree: copy.conversation, ...step };
        return { command: step.command, ...(await this.checks.run(check, { openNetwork })) };
      };
      try {
        this.checking.add(order.conversation);
        await this.dropCopy(copy);
        await this.checkouts.makeCopy(copy, order.commit);
        const setUp = setup && (await run(setup, true));
        if (setUp?.exit) return [setUp];
        const ran: LandingCheck[] = [];
        for (const check of checks) if (!ran.at(-1)?.exit) ran.push(await run(check));
        return ran;
      } finally {
        this.checking.delete(order.conversation);
        await this.dropCopy(copy);
      }
    });
  }

  endChecks(order: Order<'endLandingChecks'>): Promise<void> {
    this.checking.delete(order.conversation);
    return this.checks.endIn(copyOf(order).conversation);
  }

  async deliver(order: DeliveryOrder): Promise<Delivery> {
    const workspace = await this.checkouts.requireWorkspace(order.workspace);
    if (order.pullRequest)
      return this.pusher.propose(workspace, { ...order, text: this.context.mask.text(order.text) });
    if (workspace.remote) return this.pusher.pushBase(workspace, order);
    return this.moves.run(order.workspace, () => this.move(order));
  }

  async drop(order: Order<'dropWorktree'>, isInUse: () => boolean): Promise<void> {
    const { work } = order;
    await this.checkouts.removeWorktree(refOf(order), isInUse, async (worktree) => {
      if (work && worktree.isWhole) {
        const agent = await worktree.open();
        if (!(await holdsOnly(agent, work)))
          throw new DecklogError('refused', 'The worktree is kept, since its files have changed again.');
        await agent.shell.git('reset', '--quiet', work, '--');
      }
      await worktree.drop(work);
    });
    await removeCache(cacheFolder(this.context.dataDir, order.conversation));
  }

  /** It waits for checks that are running. Their checkout is left over only if the host died in them. */
  erase(order: CheckoutRef): Promise<void> {
    const copy = { ...copyOf(order), worktree: false };
    return this.copies.run(copy.conversation, async () => {
      await this.checkouts.erase(copy);
      await eraseFolder(cacheFolder(this.context.dataDir, copy.conversation));
    });
  }

  private async dueAgain(order: CheckingOrder): Promise<CheckingOrder['rechecks']> {
    const { rechecks, onto, work } = order;
    if (rechecks.length === 0) return [];
    return (await this.checkouts.withGit(refOf(order), ({ workspace }) =>
      workspace.shell.isAncestor(onto, work),
    ))
      ? []
      : rechecks;
  }

  private async move(order: DeliveryOrder): Promise<Delivery> {
    const ref = refOf(order);
    try {
      return await this.checkouts.withGit(ref, async ({ workspace, reach }) => {
        const known = await outcomeOf(workspace.shell, order);
        if (!known) await moveBase(workspace, reach, order);
        return known ?? { outcome: 'moved' };
      });
    } catch (error) {
      // Git may have lost a race, or been ended just after it had moved the branch. Only the branch can tell.
      const known = await this.checkouts
        .withGit(ref, ({ workspace }) => outcomeOf(workspace.shell, order))
        .catch((cause: unknown) => {
          throw new DecklogError('unavailable', 'The branch cannot be read.', undefined, { cause });
        });
      if (known) return known;
      throw error;
    }
  }

  private async dropCopy(copy: CheckoutRef): Promise<void> {
    await this.checkouts.removeWorktree(
      copy,
      () => false,
      (worktree) => worktree.dropCopy(),
    );
    await removeCache(cacheFolder(this.context.dataDir, copy.conversation));
  }
}

function refOf({ conversation, workspace }: Omit<CheckoutRef, 'worktree'>): CheckoutRef {
  return { conversation, workspace, worktree: true };
}

/** It lies where the worktree of a conversation with this id would. */
function copyOf({ conversation, workspace }: Omit<CheckoutRef, 'worktree'>): CheckoutRef {
  return refOf({ conversation: `checks.${conversation}`, workspace });
}
