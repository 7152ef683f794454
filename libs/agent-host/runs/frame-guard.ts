import type { Observation } from '../../contracts/index.js';
import { ObservationSchema } from '../../contracts/link/observations.js';
import { isDeeperThan } from '../../contracts/nesting.js';
import { requireValid } from '../../contracts/validation.js';
import type { Driver } from '../harnesses/adapter.js';

const MAX_FRAME_DEPTH = 1000;

/**
 * Drivers take a harness's fields on trust, and the log keeps for good whatever they make of them. So a frame that
 * gives a malformed observation fails, as one does that a driver cannot read at all.
 */
export class FrameGuard {
  private fault: Error | undefined;

  constructor(private readonly send: (observation: Observation) => void) {}

  /** Never throws, since it is also called while a run is wound up. */
  readonly emit = (observation: Observation): void => {
    try {
      // A delta is cut to size later, once it has been merged with its neighbours.
      const checked = 'text' in observation ? { ...observation, text: '' } : observation;
      requireValid(ObservationSchema, checked, observation.type);
    } catch (error) {
      this.fault ??= error as Error;
      return;
    }
    this.send(observation);
  };

  async pass(frame: object, driver: Driver): Promise<void> {
    if (isDeeperThan(MAX_FRAME_DEPTH, frame))
      throw new Error(`a frame is nested more than ${MAX_FRAME_DEPTH} levels deep`);
    await driver.receive(frame);
    if (this.fault) throw this.fault;
  }
}
