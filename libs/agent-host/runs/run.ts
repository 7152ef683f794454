import type { CohortEvidence, SlashCommand, StartEffect } from '../../contracts/index.js';
import type { SeatConfig, WorkspaceConfig } from '../config/host-config.js';
import type { Adapter, RunFolders } from '../harnesses/adapter.js';
import { ADAPTERS } from '../harnesses/adapters.js';
import type { Driver } from '../harnesses/driver.js';
import { Gate, type Judgement } from '../observations/gate.js';
import type { Outbox } from '../observations/outbox.js';
import { causeOf, withoutPathsOrSecrets } from '../observations/secret-mask.js';
import { Transcript } from '../observations/transcript.js';
import { changesNothing, judgeUnderEachMode, wouldReplaceFile } from '../policy/judge.js';
import { policyOn } from '../policy/seat-policy.js';
import { Sandbox } from '../sandbox/sandbox.js';
import { combine } from '../sandbox/settings.js';
import { Connections } from './connections.js';
import { FrameGuard, HarnessProcess } from './harness-process.js';
import { removeRunFolders, withAttachments } from './native-sessions.js';
import { RunCheckout } from './run-checkout.js';
import { RunCommands } from './run-commands.js';
import { launchHarness, type RunContext } from './run-launch.js';
import { RunModel } from './run-model.js';
import { Turns, type PromptEffect, type TurnPorts } from './turns.js';

/** One life of a harness, from the preparation of its folders to the end of its output. */
export class Run {
  /** Its policy and its models follow a reload. All else is as it was at the start. */
  seatNow: SeatConfig;
  readonly gate: Gate;
  readonly connections: Connections;
  readonly turns: Turns;
  readonly checkout: RunCheckout;
  private readonly adapter: Adapter;
  private readonly transcript: Transcript;
  private readonly model: RunModel;
  private readonly commands: RunCommands;
  private readonly ready: Promise<Driver>;
  private readonly guard = new FrameGuard((observation) => {
    if (this.state !== 'over') this.outbox.emitUnlessHeld(observation);
    if (observation.type === 'usage-measured') void this.measure(true);
    if (observation.type === 'turn-started') this.connections.forgetDenials();
    const isOver =
      observation.type === 'turn-settled' || (observation.type === 'own-turn-ended' && !observation.goesOn);
    if (isOver && this.isLive) this.connections.askAgain();
  });
  private sandbox: Sandbox | undefined;
  private folders: RunFolders | null = null;
  private process: HarnessProcess | null = null;
  /** `stopping` still reports what the harness wrote. `over` reports nothing. */
  private state: 'live' | 'stopping' | 'over' = 'live';

  constructor(
    readonly start: StartEffect,
    private readonly seat: SeatConfig,
    private readonly workspace: WorkspaceConfig,
    private readonly outbox: Outbox,
    private readonly context: RunContext,
  ) {
    const { emit } = this.guard;
    this.seatNow = seat;
    this.adapter = ADAPTERS[seat.harness];
    this.transcript = new Transcript(emit, context.mask);
    this.gate = new Gate(emit, this.transcript, context.mask, (tool, input) => this.judge(tool, input));
    this.model = new RunModel(seat, start.choice, this.transcript, emit);
    this.commands = new RunCommands(seat, start.nativeSession, context);
    this.connections = new Connections(emit, context.mask);
    this.checkout = new RunCheckout(start, workspace, context, outbox, (notice) =>
      this.transcript.addNotice(this.scrub(notice)),
    );
    this.turns = new Turns({
      emit,
      transcript: this.transcript,
      gate: this.gate,
      checkout: this.checkout,
      isTrusted: seat.trustWorkspace,
      driver: () => this.ready,
      compose: (prompt, signal) => this.compose(prompt, signal),
      measure: () => this.measure(),
      scrub: (problem) => this.scrub(problem),
    });
    this.ready = this.launch().then((process) => this.greet(process));
    this.ready.catch((error: unknown) =>
      this.lose(`${this.adapter.title} could not start. ${causeOf(error)}`),
    );
  }

  get isLive(): boolean {
    return this.state === 'live';
  }

  /** Resolves once all that the harness wrote has been observed. It waits for no start and no prompt. */
  async stop(endProcesses: () => Promise<CohortEvidence>): Promise<CohortEvidence> {
    this.turns.cancelPreparation('The agent was stopped before the prompt reached it.');
    if (this.isLive) this.state = 'stopping';
    const [evidence] = await Promise.all([endProcesses(), this.checkout.cancelPreparation()]);
    await this.process?.drain();
    this.finish();
    return evidence;
  }

  /** Only for a process tree that is gone: a live process could swap a folder for a link under the removal. */
  async removeFolders(): Promise<void> {
    if (this.folders) await removeRunFolders(this.folders);
  }

  async listCommands(): Promise<SlashCommand[]> {
    return this.commands.list((await this.ready).controls, this.turns.isIdle);
  }

  private async compose(prompt: PromptEffect, signal: AbortSignal): ReturnType<TurnPorts['compose']> {
    const { controls } = await this.ready;
    const { text, images } = await withAttachments(
      prompt,
      this.context.server,
      this.attachmentsFolder,
      signal,
    );
    await this.model.apply(controls, this.seatNow, prompt.choice);
    return { images, ...(await this.commands.interpret(controls, text, prompt.asCommand)) };
  }

  private async measure(isMidTurn = false): Promise<void> {
    if (this.isLive) await this.model.measure((await this.ready).controls, isMidTurn);
  }

  private get attachmentsFolder(): string {
    return this.context.sessions.attachmentsFolder(this.start.nativeSession);
  }

  private async launch(): Promise<HarnessProcess> {
    const { start, seat, workspace, checkout, commands, connections, context } = this;
    const launched = await launchHarness(
      {
        ...{ start, seat, workspace, checkout, commands, connections },
        model: this.model.name,
        calls: this.transcript.calls,
        isLive: () => this.isLive,
        keepFolders: (folders) => (this.folders = folders),
      },
      context,
    );
    this.sandbox = launched.sandbox;
    const process = new HarnessProcess(launched, this.outbox, context.mask, context.log);
    this.process = process;
    void launched.exited.then((how) => this.reportExit(process, how));
    return process;
  }

  private explain(call: string, output: string): string {
    const reasons = this.sandbox?.explain(output).join('\n') ?? '';
    if (reasons) this.transcript.addSandboxNotice(call, reasons);
    return reasons;
  }

  private async greet(process: HarnessProcess): Promise<Driver> {
    const { guard, transcript, gate, turns: turn } = this;
    const { emit } = guard;
    const driver = this.adapter.drive({
      ...{ emit, transcript, gate, turn },
      model: this.model.name,
      configFolder: (this.folders as RunFolders).config,
      write: process.write,
      explain: (call, output) => this.explain(call, output),
    });
    process
      .read((frame) => guard.pass(frame, driver))
      .catch((err: unknown) => {
        if (!this.isLive) return;
        this.context.log.error({ err }, 'The output of the harness could not be followed');
        this.lose(
          `${this.adapter.title} said something that Decklog cannot follow: ${causeOf(err)}. Check its version.`,
        );
      });
    await driver.greet();
    await this.commands.list(driver.controls, false);
    if (this.isLive) emit({ type: 'harness-ready' });
    return driver;
  }

  private async judge(tool: string, input: unknown): Promise<Judgement> {
    await this.checkout.opened;
    const { harness, skills, mcpServers } = this.seat;
    const { isolation } = this.context.supervisor;
    const policy = policyOn(isolation, this.seatNow.policy);
    const { hosts } = combine(this.seat.sandbox, this.workspace.sandbox);
    const skillsAreText = isolation === 'sandbox' && !this.seat.trustWorkspace;
    const lent = {
      workspace: this.checkout.folder,
      folders: this.folders as RunFolders,
      skills,
      skillsAreText,
      mcpServers,
      hosts,
    };
    const call = { harness, tool, arguments: input };
    const verdicts = await judgeUnderEachMode(policy, lent, call).catch((err: unknown) => {
      this.context.log.error({ err }, 'The policy could not judge a call, so a person must');
      return {};
    });
    const replacesFile = await wouldReplaceFile(call, lent.workspace, isolation === 'sandbox');
    return { verdicts, replacesFile, onlyReads: await changesNothing(lent, call) };
  }

  private async reportExit(process: HarnessProcess, how: string): Promise<void> {
    this.turns.cancelPreparation('The agent ended before the prompt reached it.');
    await process.drain();
    const lastWords = process.stderrTail && ` Its last words: ${process.stderrTail}`;
    const reasons = this.sandbox?.explain(how) ?? [];
    const remedy = [
      ...reasons,
      'Resume the conversation, and run "decklog doctor" if it happens again.',
    ].join(' ');
    this.lose(`${this.adapter.title} ended unexpectedly (${how}). ${remedy}${lastWords}`);
  }

  private lose(problem: string): void {
    if (!this.isLive) return;
    this.context.log.warn({ problem: this.context.mask.text(problem) }, 'A harness was lost');
    this.turns.cancelPreparation('The agent ended before the prompt reached it.');
    this.finish();
    this.outbox.emit({ type: 'harness-lost', problem: this.scrub(problem) });
  }

  private finish(): void {
    this.turns.reportEnd();
    this.transcript.abandonOpenMessages();
    // A run that is over makes no call, so it need not wait for the snapshot.
    this.outbox.release();
    this.state = 'over';
  }

  private scrub(problem: string): string {
    const { mask, dataDir } = this.context;
    return withoutPathsOrSecrets(problem, mask, [this.checkout.folder, dataDir, this.workspace.path]);
  }
}
