import type { Logger } from 'pino';
import type { HostServer, NumberedObservation, Observation } from '../../contracts/index.js';
import { DeltaMerger } from './delta-merger.js';

export const MAX_UNACKNOWLEDGED = 256;

/** Numbers the observations of one execution, and knows how many the server has yet to store. */
export class Outbox {
  private count = 0;
  private readonly unacknowledged = new Set<Promise<void>>();
  private readonly merger = new DeltaMerger((observation) => this.send(observation));

  constructor(
    private readonly origin: Omit<NumberedObservation, 'number' | 'observation'>,
    private readonly server: Pick<HostServer, 'observe'>,
    private readonly log: Logger,
  ) {}

  readonly emit = (observation: Observation): void => this.merger.push(observation);

  get full(): boolean {
    return this.unacknowledged.size >= MAX_UNACKNOWLEDGED;
  }

  async drained(): Promise<void> {
    this.merger.flush();
    await Promise.all(this.unacknowledged);
  }

  private send(observation: Observation): void {
    const number = ++this.count;
    const stored: Promise<void> = this.server
      .observe({ number, observation, ...this.origin })
      .catch((err: unknown) =>
        this.log.error({ err, number, type: observation.type }, 'An observation was refused'),
      )
      .finally(() => this.unacknowledged.delete(stored));
    this.unacknowledged.add(stored);
  }
}
