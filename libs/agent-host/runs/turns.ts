import type { EffectBody, Observation } from '../../contracts/index.js';
import type { Driver, NativePrompt, TurnOutcome, TurnReports } from '../harnesses/driver.js';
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
  /** Resolves once the harness takes prompts. */
  driver: () => Promise<Driver>;
  compose: (prompt: PromptEffect, signal: AbortSignal) => Promise<Pick<NativePrompt, 'text' | 'images'>>;
  scrub: (problem: string) => string;
}

interface Turn {
  prompt: PromptEffect;
  phase: 'preparing' | 'written' | 'acknowledged' | 'started';
  preparation: AbortController;
}

/** Gives the harness one prompt at a time, and checks on it for a stop. */
export class Turns implements TurnReports {
  private turn: Turn | null = null;
  private compacting: Promise<void> = Promise.resolve();
  private closing: Promise<void> = Promise.resolve();
  private heldEnd: Observation | null = null;
  private onChange: (() => void)[] = [];

  constructor(private readonly ports: TurnPorts) {}

  get isAcknowledged(): boolean {
    return this.turn?.phase === 'acknowledged' || this.turn?.phase === 'started';
  }

  async begin(prompt: PromptEffect): Promise<void> {
    const { emit, compose } = this.ports;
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
      if (this.turn === turn) await this.ports.checkout.beginTurn(item, turn.preparation.signal);
      if (this.turn !== turn) return;
      if (attachments.length > 0) emit({ type: 'attachments-delivered', item });
      turn.phase = 'written';
      driver.prompt({ nativeRequest, ...composed });
    } catch (error) {
      if (this.turn === turn) this.refused(`The prompt could not be delivered. ${causeOf(error)}`);
    }
  }

  compact(compaction: string): void {
    const { emit, driver, scrub } = this.ports;
    this.compacting = driver()
      .then((ready) => ready.compact())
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
    await this.until(() => this.turn === null);
    await Promise.all([this.compacting, this.closing]);
    return driver.pendingInput();
  }

  async reconcile(): Promise<string[]> {
    const pending = await (await this.driverBetweenPrompts()).pendingInput();
    await this.closing;
    return pending;
  }

  refused(problem: string): void {
    if (!this.turn || this.isAcknowledged) return;
    const { emit, scrub } = this.ports;
    emit({ type: 'prompt-refused', item: this.turn.prompt.item, problem: scrub(problem) });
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

  settled(outcome: TurnOutcome): void {
    if (!this.turn || !this.isAcknowledged) return;
    const { gate, transcript } = this.ports;
    gate.withdraw(() => true);
    transcript.abandonOpenMessages();
    const code = outcome === 'model-error' ? transcript.modelProblem : undefined;
    transcript.modelProblem = undefined;
    // Whoever hears that the turn is over may change the files, so its closing snapshot comes first.
    this.heldEnd = { type: 'turn-settled', item: this.turn.prompt.item, outcome, ...(code && { code }) };
    this.closing = this.ports.checkout.endTurn().then(() => this.reportEnd());
    this.change(null);
  }

  /** Reports a turn that has settled, if that is still to do. A run that ends does not wait for the snapshot. */
  reportEnd(): void {
    if (this.heldEnd) this.ports.emit(this.heldEnd);
    this.heldEnd = null;
  }

  /** A prompt on its way in would slip past an abort, and would look like hidden input to a check. */
  private async driverBetweenPrompts(): Promise<Driver> {
    const driver = await this.ports.driver();
    await this.until(() => this.turn === null || this.turn.phase === 'started');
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
