import type {
  CohortEvidence,
  Effect,
  ObservationOf,
  SlashCommand,
  StartEffect,
} from '../../contracts/index.js';
import { within } from '../../contracts/outages.js';
import type { HostConfig } from '../config/host-config.js';
import { MAX_NATIVE_PENDING } from '../harnesses/driver.js';
import type { Outbox } from '../observations/outbox.js';
import type { RunContext } from './run-launch.js';
import { Run } from './run.js';

/** How long the proof of a stop waits for the closing snapshot, since whoever hears of it may change the files. */
const SNAPSHOT_GRACE_MS = 3000;
const NOT_RUNNING = 'The agent is not running.';

type TurnState = ObservationOf<'turn-checked'>['turnState'];

/** Takes the effects of one run. After a force-stop it keeps only what a repeated one needs. */
export class RunEffects {
  private readonly seen = new Set<string>();
  private run: Run | null = null;
  private cohortRef: string | null = null;
  private stopping: Promise<void> | null = null;

  constructor(
    private readonly config: HostConfig,
    private readonly outbox: Outbox,
    private readonly context: RunContext,
    private readonly onStopped: () => void,
  ) {}

  perform(effect: Effect): void {
    if (effect.type === 'set-watched') return this.outbox.setWatched(effect.watched);
    if (this.seen.has(effect.id) || (this.stopping && effect.type !== 'force-stop')) return;
    this.seen.add(effect.id);
    const run = this.run?.isLive ? this.run : null;
    switch (effect.type) {
      case 'start':
        this.start(effect);
        break;
      case 'prompt':
        if (run) void run.turns.begin(effect);
        else this.outbox.emit({ type: 'prompt-refused', item: effect.item, problem: NOT_RUNNING });
        break;
      case 'answer':
        run?.gate.answer(effect.nativeRequest, effect);
        run?.connections.answer(effect.nativeRequest, effect.allow);
        if (effect.planning !== undefined) run?.turns.setPlanning(effect.planning);
        break;
      case 'compact':
        run?.turns.compact(effect.compaction);
        break;
      case 'interrupt':
        run?.connections.withdraw();
        void this.checkTurn(effect.stop, 'interrupted', run?.turns.interrupt());
        break;
      case 'reconcile':
        void this.checkTurn(effect.stop, 'input-reconciled', run?.turns.reconcile());
        break;
      case 'force-stop':
        if (!this.stopping) this.seen.clear();
        this.seen.add(effect.id);
        this.stop(effect.cohortRef, effect.stop);
        break;
    }
  }

  listCommands(): Promise<SlashCommand[]> | undefined {
    return this.run?.isLive ? this.run.listCommands() : undefined;
  }

  /** After a reload. An agent whose seat is gone keeps the settings that it last had. */
  async followSeat(): Promise<void> {
    const { run } = this;
    const seat = this.config.seats.find(({ id }) => id === run?.seatNow.id);
    if (!run || seat?.harness !== run.seatNow.harness) return;
    run.seatNow = seat;
    await run.gate.denyAnew();
  }

  worksIn(workspace: string): boolean {
    return this.run?.start.workspace === workspace;
  }

  isRunning(conversation: string): boolean {
    return this.run?.start.conversation === conversation;
  }

  async close(): Promise<void> {
    if (this.cohortRef && !this.stopping) this.stop(this.cohortRef, null);
    await this.stopping;
    await this.outbox.drained();
  }

  private start(effect: StartEffect): void {
    if (this.cohortRef) return;
    this.cohortRef = effect.cohortRef;
    const seat = this.config.seats.find(({ id }) => id === effect.seat);
    const workspace = this.config.workspaces.find(({ id }) => id === effect.workspace);
    if (seat && workspace) {
      this.run = new Run(effect, seat, workspace, this.outbox, this.context);
    } else {
      const missing = seat ? `workspace "${effect.workspace}"` : `seat "${effect.seat}"`;
      const problem = `The host has no ${missing}. Add it to decklog.yaml.`;
      this.outbox.emit({ type: 'harness-lost', problem });
    }
  }

  private async checkTurn(
    stop: string,
    proven: TurnState,
    check: Promise<string[]> | undefined,
  ): Promise<void> {
    const pending = await check?.catch((err: unknown) =>
      this.context.log.warn({ err }, 'A turn check failed'),
    );
    if (this.stopping) return;
    const turnState = pending?.length === 0 ? proven : 'unknown';
    const nativePending = pending?.slice(0, MAX_NATIVE_PENDING) ?? [];
    this.outbox.emit({ type: 'turn-checked', stop, turnState, nativePending });
  }

  private stop(cohortRef: string, stop: string | null): void {
    this.stopping = Promise.all([this.stopping, this.end(cohortRef, stop)]).then(this.onStopped);
  }

  private async end(cohortRef: string, stop: string | null): Promise<void> {
    const { run } = this;
    const { supervisor, log } = this.context;
    const endProcesses = (): Promise<CohortEvidence> =>
      supervisor.end(cohortRef).catch((err: unknown) => {
        log.error({ err }, 'The processes of a run could not be ended');
        return { basis: supervisor.containment, membershipComplete: false, members: [] };
      });
    const evidence = await (run ? run.stop(endProcesses) : endProcesses());
    this.run = null;
    const closing = run?.checkout.close();
    await within(SNAPSHOT_GRACE_MS, closing);
    if (stop) this.outbox.emit({ type: 'cohort-ended', stop, ...evidence });
    await closing;
    if (evidence.membershipComplete) await run?.removeFolders();
    await this.outbox.drained();
  }
}
