import { DecklogError, type EffectBody, type Observation, ObservationOf } from '../../contracts/index.js';
import type { Driver, NativePrompt, TurnOutcome, TurnReports } from '../harnesses/driver.js';
import { mintId } from '../ids.js';
import type { Gate } from '../observations/gate.js';
import { causeOf } from '../observations/secret-mask.js';
import type { Transcript } from '../observations/transcript.js';
import type { RunCheckout } from './run-checkout.js';

export type PromptEffect = Extract<EffectBody, { type: 'prompt' }>;

export interface TurnPorts {
  emit: (observation: Observation) => void;
  transcript: Transcript;
  gate: Gate;
  checkout: RunCheckout;
  /** The harness runs the workspace's hooks and extensions. */
  isTrusted: boolean;
  /** Resolves once the harness takes prompts. */
  driver: () => Promise<Driver>;
  compose: (prompt: PromptEffect, signal: AbortSignal) => Promise<Omit<NativePrompt, 'nativeRequest'>>;
  /** Reports how full the context is. */
  measure: () => Promise<void>;
  scrub: (problem: string) => string;
}

interface Turn {
  prompt: PromptEffect;
  phase: 'preparing' | 'written' | 'acknowledged' | 'started';
  preparation: AbortController;
  /** The harness began a turn of its own after the prompt was written. */
  isOvertaken?: true;
}

/** Gives the harness one prompt at a time, and checks on it for a stop. */
export class Turns implements TurnReports {
  private turn: Turn | null = null;
  /** The id of a turn that the harness began by itself. */
  private own: string | null = null;
  private compacting: Promise<void> = Promise.resolve();
  private closing: Promise<void> = Promise.resolve();
  private snapshotting: Promise<void> = Promise.resolve();
  private heldEnd: Observation | null = null;
  private onChange: (() => void)[] = [];

  constructor(private readonly ports: TurnPorts) {}

  get isIdle(): boolean {
    return this.turn === null && this.own === null;
  }

  get isAcknowledged(): boolean {
    return this.turn?.phase === 'acknowledged' || this.turn?.phase === 'started';
  }

  private get isBusyAlone(): boolean {
    return this.own !== null || this.heldEnd !== null;
  }

  async begin(prompt: PromptEffect): Promise<void> {
    const { emit, compose, checkout } = this.ports;
    const { item, nativeRequest, attachments } = prompt;
    if (this.turn) {
      emit({ type: 'prompt-refused', item, problem: 'The agent is busy with another prompt.' });
      return;
    }
    const turn: Turn = { prompt, phase: 'preparing', preparation: new AbortController() };
    this.turn = turn;
    try {
      const driver = await this.ports.driver();
      const composed = await compose(prompt, turn.preparation.signal);
      // A hook, inline shell or an `@path` gets at the files with no call, and so cannot be held later.
      const mustWait = this.ports.isTrusted || composed.asCommand;
      do {
        await this.until(() => this.own === null || this.turn !== turn);
        await this.closing;
        if (mustWait && this.turn === turn && !this.isBusyAlone)
          await checkout.beginTurn(item, turn.preparation.signal);
      } while (this.isBusyAlone && this.turn === turn);
      if (this.turn !== turn) return;
      if (!mustWait) checkout.beginTurnMeanwhile(item);
      if (attachments.length > 0) emit({ type: 'attachments-delivered', item });
      turn.phase = 'written';
      driver.setPlanning(prompt.planning ?? false);
      driver.prompt({ nativeRequest, ...composed });
    } catch (error) {
      if (this.turn !== turn) return;
      // The name of a command that is not there would be scrubbed as a path.
      if (error instanceof DecklogError && error.code === 'not_found')
        this.refused(causeOf(error), (words) => words);
      else this.refused(`The prompt could not be delivered. ${causeOf(error)}`);
    }
  }

  setPlanning(planning: boolean): void {
    this.ports.driver().then(
      (driver) => driver.setPlanning(planning),
      () => undefined,
    );
  }

  compact(compaction: string): void {
    const { emit, driver, scrub } = this.ports;
    this.compacting = driver()
      .then((ready) => ready.compact())
      .then(this.ports.measure)
      .then(
        () => null,
        (error: unknown) => scrub(causeOf(error)),
      )
      .then((problem) => emit({ type: 'compaction-ended', compaction, problem }));
  }

  /** Takes back a prompt that has not been written yet. */
  cancelPreparation(problem: string): void {
    if (this.turn?.phase !== 'preparing') return;
    this.turn.preparation.abort();
    this.refused(problem);
  }

  async interrupt(): Promise<string[]> {
    this.cancelPreparation('The prompt was interrupted before it reached the agent.');
    const driver = await this.driverBetweenPrompts();
    await driver.interrupt();
    // A harness may reply before it has wound the turn down.
    await this.until(() => this.turn === null && this.own === null);
    await Promise.all([this.compacting, this.ports.checkout.opened, this.closing]);
    return driver.pendingInput();
  }

  async reconcile(): Promise<string[]> {
    const pending = await (await this.driverBetweenPrompts()).pendingInput();
    await Promise.all([this.ports.checkout.opened, this.closing]);
    return pending;
  }

  refused(problem: string, scrub = this.ports.scrub): void {
    if (!this.turn || this.isAcknowledged) return;
    this.ports.emit({ type: 'prompt-refused', item: this.turn.prompt.item, problem: scrub(problem) });
    this.change(null);
  }

  acknowledged(nativeEntry: string): void {
    if (this.turn?.phase !== 'written') return;
    const { item, text, attachments } = this.turn.prompt;
    const uploads = attachments.map(({ upload }) => upload);
    this.turn.phase = 'acknowledged';
    this.ports.emit({ type: 'prompt-acknowledged', item });
    this.ports.transcript.addPrompt(text, uploads, nativeEntry);
  }

  started(): void {
    if (this.turn?.phase !== 'acknowledged') return;
    this.turn.phase = 'started';
    this.ports.emit({ type: 'turn-started', item: this.turn.prompt.item });
    this.change(this.turn);
  }

  async beganAlone(): Promise<void> {
    const { emit, checkout } = this.ports;
    const running = this.isAcknowledged ? this.turn?.prompt.item : undefined;
    if (running) {
      emit({ type: 'own-turn-started', item: running });
      return;
    }
    if (this.own !== null) return;
    const item = (this.own = mintId('turn'));
    if (this.turn?.phase === 'written') this.turn.isOvertaken = true;
    this.change(this.turn);
    await this.hurryEnd();
    emit({ type: 'own-turn-started', item });
    await checkout.beginTurn(item);
  }

  async takenUp(outcome: TurnOutcome): Promise<void> {
    const { turn, own: item } = this;
    if (!turn?.isOvertaken) return;
    if (item !== null) this.end({ type: 'own-turn-ended', item, outcome, goesOn: true });
    await this.hurryEnd();
    await this.ports.checkout.beginTurn(turn.prompt.item, turn.preparation.signal);
  }

  settled(outcome: TurnOutcome): void {
    const item = this.own ?? (this.isAcknowledged ? this.turn?.prompt.item : undefined);
    if (item === undefined) return;
    this.ports.gate.withdraw(() => true);
    this.ports.transcript.abandonOpenMessages();
    this.end({ type: this.own === null ? 'turn-settled' : 'own-turn-ended', item, outcome });
  }

  private end(ending: ObservationOf<'turn-settled' | 'own-turn-ended'>): void {
    const { transcript } = this.ports;
    const code = ending.outcome === 'model-error' ? transcript.modelProblem : undefined;
    transcript.modelProblem = undefined;
    // Whoever hears that the turn is over may change the files, so its closing snapshot comes first.
    const held = (this.heldEnd = { ...ending, ...(code && { code }) });
    this.snapshotting = this.ports.checkout.endTurn();
    this.closing = Promise.all([this.snapshotting, this.ports.measure()]).then(() => {
      if (this.heldEnd === held) this.reportEnd();
    });
    this.own = null;
    this.change(ending.type === 'turn-settled' ? null : this.turn);
  }

  /** For a driver in the middle of a frame, which could not read the reply that a measure waits for. */
  private async hurryEnd(): Promise<void> {
    await this.snapshotting;
    this.reportEnd();
  }

  /** Reports a turn that has settled, if that is still to do. A run that ends does not wait for the snapshot. */
  reportEnd(): void {
    if (this.heldEnd) this.ports.emit(this.heldEnd);
    this.heldEnd = null;
  }

  /** A prompt on its way in would slip past an abort, and would look like hidden input to a check. */
  private async driverBetweenPrompts(): Promise<Driver> {
    const driver = await this.ports.driver();
    await this.until(() => this.turn === null || this.turn.phase === 'started' || this.own !== null);
    return driver;
  }

  private change(turn: Turn | null): void {
    this.turn = turn;
    for (const wake of this.onChange.splice(0)) wake();
  }

  private async until(holds: () => boolean): Promise<void> {
    while (!holds()) await new Promise<void>((wake) => this.onChange.push(wake));
  }
}
