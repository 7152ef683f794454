import { randomUUID } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type {
  ChangesAnswer,
  ChangesOrder,
  CheckOrder,
  CheckOutcome,
  CheckoutRef,
  Effect,
  Host,
  HostServer,
  Inventory,
  RunAddress,
  UnsavedWork,
} from '../contracts/index.js';
import { Checkouts } from './checkouts/checkouts.js';
import { CheckRunner } from './checks/check-runner.js';
import type { HostConfig } from './config/host-config.js';
import { ADAPTERS } from './harnesses/adapters.js';
import { offerSeat, offerWorkspace } from './offers.js';
import { seatSecrets } from './config/seat-environment.js';
import { Outbox } from './observations/outbox.js';
import { SecretMask } from './observations/secret-mask.js';
import { RunEffects } from './runs/run-effects.js';
import type { RunContext } from './runs/run.js';

/** A stopped execution is remembered for a late start or another force-stop. `notAfter` covers a later start. */
const MAX_STOPPED_EXECUTIONS = 2000;

/** Runs harnesses on this machine. */
export class LocalHost implements Host {
  readonly incarnation = randomUUID();
  private readonly live = new Map<string, RunEffects>();
  private readonly stopped = new LRUCache<string, RunEffects>({ max: MAX_STOPPED_EXECUTIONS });
  private readonly checkouts: Checkouts;
  private readonly checks: CheckRunner;
  private readonly mask: SecretMask;
  private server: HostServer | null = null;
  private closed = false;

  constructor(
    readonly id: string,
    private readonly config: HostConfig,
    private readonly context: Omit<RunContext, 'server' | 'mask' | 'checkouts' | 'checks'>,
  ) {
    // Those of every seat: one agent may have written its key into a file that another agent, or a check, prints.
    this.mask = new SecretMask(config.seats.flatMap((seat) => seatSecrets(seat, context.env)));
    this.checkouts = new Checkouts(config, { ...context, mask: this.mask });
    this.checks = new CheckRunner(this.checkouts, { ...context, mask: this.mask }, this.incarnation);
  }

  connect(server: HostServer): void {
    this.server = server;
  }

  async inventory(): Promise<Inventory> {
    const { env, supervisor } = this.context;
    return {
      seats: await Promise.all(this.config.seats.map((seat) => offerSeat(seat, env, supervisor))),
      workspaces: await Promise.all(
        this.config.workspaces.map(async (workspace) =>
          offerWorkspace(workspace, this.id, await this.checkouts.gitStateOf(workspace)),
        ),
      ),
    };
  }

  async hasNativeSession(seat: string, nativeSession: string): Promise<boolean> {
    const harness = this.config.seats.find(({ id }) => id === seat)?.harness;
    if (!harness) return false;
    return this.context.sessions.has(nativeSession, ADAPTERS[harness]);
  }

  perform(effect: Effect): void {
    if (this.closed) return;
    const known = this.live.get(effect.execution) ?? this.stopped.get(effect.execution);
    (known ?? this.openExecution(effect)).perform(effect);
  }

  runCheck(order: CheckOrder): Promise<CheckOutcome> {
    return this.checks.run(order);
  }

  endCheck(id: string): Promise<void> {
    return this.checks.end(id);
  }

  readChanges(order: ChangesOrder): Promise<ChangesAnswer> {
    return this.checkouts.readChanges(order);
  }

  inspectWorktree(checkout: CheckoutRef): Promise<UnsavedWork> {
    return this.checkouts.inspectWorktree(checkout);
  }

  removeWorktree(checkout: CheckoutRef): Promise<void> {
    const isInUse = (): boolean =>
      [...this.live.values()].some((execution) => execution.isRunning(checkout.conversation));
    return this.checkouts.removeWorktree(checkout, isInUse);
  }

  async close(): Promise<void> {
    this.closed = true;
    await Promise.all(
      [...this.live.values(), ...this.stopped.values(), this.checks].map((work) => work.close()),
    );
    await this.checkouts.close();
  }

  private openExecution({ conversation, execution: id }: RunAddress): RunEffects {
    const { server, incarnation, mask, checkouts, checks } = this;
    if (!server) throw new Error('The host was given an effect before it was connected to a server');
    const log = this.context.log.child({ conversation, execution: id });
    const outbox = new Outbox({ conversation, execution: id, incarnation }, server, log);
    const execution: RunEffects = new RunEffects(
      this.config,
      outbox,
      { ...this.context, mask, checkouts, checks, server, log },
      () => {
        this.live.delete(id);
        this.stopped.set(id, execution);
      },
    );
    this.live.set(id, execution);
    return execution;
  }
}
