import {
  ContextUse,
  DecklogError,
  ModelChoice,
  modelInForce,
  type Observation,
  type ThinkingLevel,
} from '../../contracts/index.js';
import { within } from '../../contracts/outages.js';
import type { SeatConfig } from '../config/host-config.js';
import { modelOfferOf } from '../config/seat-environment.js';
import type { Controls } from '../harnesses/driver.js';
import { causeOf } from '../observations/secret-mask.js';
import { Transcript } from '../observations/transcript.js';

/** A harness that is too busy to say must not hold back the end of its turn. */
const MEASURE_PATIENCE_MS = 1000;

/** Keeps a harness on the model that was chosen, and reports how full its context is. */
export class RunModel {
  /** The one that the harness is set to. */
  name: string;
  private thinking: ThinkingLevel | null = null;
  private reported: ContextUse | undefined;
  private unmet: string | undefined;

  constructor(
    seat: SeatConfig,
    choice: ModelChoice | undefined,
    private readonly transcript: Transcript,
    private readonly emit: (observation: Observation) => void,
  ) {
    this.name = modelInForce(modelOfferOf(seat), choice).model;
  }

  /** Comes before each prompt. */
  async apply(controls: Controls, seat: SeatConfig, choice: ModelChoice = {}): Promise<void> {
    const { model, thinking, models } = modelInForce(modelOfferOf(seat), choice);
    const unmet = choice.model === model ? undefined : choice.model;
    if (unmet && unmet !== this.unmet)
      this.transcript.addNotice(`The seat no longer permits ${unmet}, so the model is ${model}.`);
    this.unmet = unmet;
    if (model !== this.name) {
      await controls.switchModel(model, models).catch((error: unknown) => {
        const remedy = 'Choose another model, or stop the agent and resume it.';
        throw new DecklogError(
          'refused',
          `The agent could not switch to ${model}. ${causeOf(error)}.`,
          remedy,
        );
      });
      // A harness may reset the level with the model.
      [this.name, this.thinking, this.transcript.model] = [model, null, undefined];
    }
    if (thinking && thinking !== this.thinking) await controls.switchThinking(thinking);
    this.thinking = thinking;
  }

  /** During a turn, only a change of a whole percent is worth an event. */
  async measure(controls: Controls, isMidTurn: boolean): Promise<void> {
    const { tokens, window } =
      (await within(MEASURE_PATIENCE_MS, controls.measureContext()).catch(() => null)) ?? {};
    if (typeof tokens !== 'number' || !window) return;
    const change = window === this.reported?.window ? Math.abs(tokens - this.reported.tokens) : Infinity;
    if (change < (isMidTurn ? window / 100 : 1)) return;
    this.reported = { tokens: Math.round(tokens), window };
    this.emit({ type: 'context-measured', ...this.reported });
  }
}
